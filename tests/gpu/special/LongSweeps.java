// Under auto, a loop with much work for its data is split, and one that is over soon is not.
// expect: region("heavy").nodes == 2
// expect: region("light").nodes == 1
import cojvm.Parallel;
import java.util.Arrays;

public class LongSweeps {
    static void heavy(long[] states, int rounds) {
        for (@Parallel int i = 0; i < states.length; i++) {
            long state = states[i];
            for (int round = 0; round < rounds; round++) {
                state = (state ^ state >>> 29) * 0xBF58476D1CE4E5B9L + i;
            }
            states[i] = state;
        }
    }

    static void light(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] += i;
        }
    }

    public static void main(String[] args) {
        int[] values = new int[20_000_000];
        light(values);
        long[] states = new long[4096];
        for (long end = System.nanoTime() + 1_000_000_000, step = 0; step < 4 || System.nanoTime() < end; step++) {
            Arrays.fill(states, 1);
            heavy(states, 12_000);
        }
        System.out.println(Arrays.hashCode(states) + " " + values[values.length - 1]);
    }
}

// Under auto, a loop with much work for its data is split, also in the middle of its only entry.
// expect: region("heavy").nodes == 2
// expect: region("once") | .nodes == 2 and .entries == 1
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

    /** Nothing says beforehand how long it takes. */
    static long once(int chunks) {
        long steps = 0;
        for (@Parallel int chunk = 0; chunk < chunks; chunk++) {
            for (long state = chunk + 1; state >>> 42 != 1; state = state * 6364136223846793005L + 1442695040888963407L) {
                steps++;
            }
        }
        return steps;
    }

    public static void main(String[] args) {
        int cores = Runtime.getRuntime().availableProcessors();
        long[] states = new long[2048 * cores];
        for (long end = System.nanoTime() + 1_000_000_000, step = 0; step < 4 || System.nanoTime() < end; step++) {
            Arrays.fill(states, 1);
            heavy(states, 12_000);
        }
        System.out.println(Arrays.hashCode(states) + " " + once(64 * cores));
    }
}

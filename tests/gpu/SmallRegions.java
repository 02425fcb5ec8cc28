// Small loops on small arrays stay on one node and move nothing. Those without a result are not waited for, and the
// host still sees what they wrote whenever it looks.
// offloaded: 3
// expect: all(.regions[]; .nodes == 1 and .queued >= 90)
// expect: [.regions[].bytes_to_device] | add < 200000
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;

public class SmallRegions {
    static void mix(int[] from, int[] to, int round) {
        for (@Parallel int i = 0; i < to.length; i++) {
            to[i] = from[from.length - 1 - i] * 31 + round;
        }
    }

    static void add(int[] terms, int[] sums) {
        for (@Parallel int i = 0; i < sums.length; i++) {
            sums[i] += terms[i];
        }
    }

    static long total(int[] values) {
        @Reduce long total = 0;
        for (@Parallel int i = 0; i < values.length; i++) {
            total += values[i];
        }
        return total;
    }

    public static void main(String[] args) {
        int[] x = new int[700];
        int[] y = new int[700];
        long seen = 0;
        for (int round = 0; round < 100; round++) {
            mix(x, y, round);
            if (round % 20 == 7) {
                x[round] = round; // The kernel that reads it may not have run yet.
            }
            add(y, x);
            if (round % 20 == 13) {
                seen += y[round] + x[round];
            }
            seen = seen * 31 + total(x);
        }
        System.out.println(seen + " " + Arrays.hashCode(x) + " " + Arrays.hashCode(y));
    }
}

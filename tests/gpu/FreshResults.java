// Each step makes a new array for its results. Those that only the next loop reads stay on the device from the start.
// offloaded: 3
// expect: (.nodes | length) > 1 or region("kept").bytes_from_device < 3 * 2400000
// expect: (.nodes | length) > 1 or region("taken").bytes_from_device > 18 * 2400000
import cojvm.Parallel;
import java.util.Arrays;

public class FreshResults {
    private static final int LENGTH = 300_000;
    private static final int STEPS = 20;

    static long[] kept(long[] from) {
        long[] to = new long[LENGTH];
        for (@Parallel int i = 0; i < LENGTH; i++) {
            to[i] = from[i] * 31 + i;
        }
        return to;
    }

    static void mix(long[] values) {
        for (@Parallel int i = 0; i < LENGTH; i++) {
            values[i] ^= values[i] >>> 7;
        }
    }

    /** The host reads these, so they had better come back in batches. */
    static long[] taken(long[] from) {
        long[] to = new long[LENGTH];
        for (@Parallel int i = 0; i < LENGTH; i++) {
            to[i] = -from[i];
        }
        return to;
    }

    public static void main(String[] args) {
        long[] values = new long[LENGTH];
        for (int step = 0; step < STEPS; step++) {
            values = kept(values);
            mix(values);
            System.out.println(Arrays.hashCode(taken(values)));
        }
        System.out.println(Arrays.hashCode(values));
    }
}

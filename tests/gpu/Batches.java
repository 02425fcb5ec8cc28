// Arrays larger than a batch, and than a small device: halos, strides, reversal, reductions and a failure.
// offloaded: 5
// expect: $backend == "host" or (region("fill") | .bytes_to_device == 0)
// expect: $backend == "host" or (region("sum") | .bytes_from_device == 0)
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;

public class Batches {
    private static final int LENGTH = 9_000_011;

    static void fill(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] = i * 0x9E3779B1;
        }
    }

    static void smooth(int[] from, int[] to) {
        for (@Parallel int i = 1; i < from.length - 1; i++) {
            to[to.length - 1 - i] = from[i - 1] + from[i] + from[i + 1];
        }
    }

    static void everyThird(short[] values, int[] source) {
        for (@Parallel int i = 2; i < values.length; i += 3) {
            values[i] += (short) source[i];
        }
    }

    static long sum(int[] values) {
        @Reduce long total = 7;
        for (@Parallel int i = 0; i < values.length; i++) {
            total += values[i];
        }
        return total;
    }

    static void divide(int[] values, int zeroAt, int secondZeroAt) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] /= i == zeroAt || i == secondZeroAt ? 0 : 3;
        }
    }

    public static void main(String[] args) {
        int[] first = new int[LENGTH];
        int[] second = new int[LENGTH];
        short[] shorts = new short[LENGTH];
        Arrays.fill(second, -1);
        Arrays.fill(shorts, (short) 5);
        fill(first);
        smooth(first, second);
        everyThird(shorts, second);
        System.out.println(Arrays.hashCode(first) + " " + Arrays.hashCode(second) + " " + Arrays.hashCode(shorts));
        System.out.println(sum(second));
        try {
            divide(first, 8_000_000, 3_333_333);
        } catch (ArithmeticException e) {
            System.out.println(e + " at line " + e.getStackTrace()[0].getLineNumber() + ", hash before it "
                    + Arrays.hashCode(Arrays.copyOf(first, 3_333_334)));
        }
    }
}

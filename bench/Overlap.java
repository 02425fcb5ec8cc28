import cojvm.Parallel;
import java.util.Arrays;
import java.util.Locale;

/** One thread with long kernels and one with large copies, in turn and together. */
final class Overlap {
    private static final int ROUNDS = 5;

    private Overlap() {
    }

    private static void compute(float[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            float value = i;
            for (int step = 0; step < 8_000_000; step++) {
                value = value * 0.999f + 1;
            }
            values[i] = value;
        }
    }

    private static void copy(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] += i;
        }
    }

    public static void main(String[] args) throws InterruptedException {
        float[] small = new float[16_384];
        int[] large = new int[1 << 28];
        Runnable kernels = () -> {
            for (int round = 0; round < ROUNDS; round++) {
                compute(small);
            }
        };
        Runnable copies = () -> {
            for (int round = 0; round < ROUNDS; round++) {
                copy(large);
                // The host uses the array too, so it does not stay on the device.
                for (int i = 0; i < large.length; i += 100_000) {
                    large[i]++;
                }
            }
        };
        double[] inTurn = new double[5];
        double[] together = new double[inTurn.length];
        for (int turn = 0; turn < inTurn.length; turn++) {
            long start = System.nanoTime();
            kernels.run();
            copies.run();
            long middle = System.nanoTime();
            Thread other = new Thread(kernels);
            other.start();
            copies.run();
            other.join();
            inTurn[turn] = (middle - start) / 1e6;
            together[turn] = (System.nanoTime() - middle) / 1e6;
        }
        if (large[3] != 3 * 2 * ROUNDS * inTurn.length || Math.abs(small[0] - 1000) > 1) {
            throw new IllegalStateException("wrong results");
        }
        Arrays.sort(inTurn);
        Arrays.sort(together);
        System.out.printf(Locale.ROOT, "kernels and copies of two threads: %.0f ms in turn, %.0f ms together%n",
                inTurn[inTurn.length / 2], together[together.length / 2]);
    }
}

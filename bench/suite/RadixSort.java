import java.util.Arrays;
import java.util.SplittableRandom;

/** Sorts 30-bit keys, ten bits a pass. Each thread counts its part's digits, and then scatters that part. */
final class RadixSort extends Program {
    private static final int DIGIT_BITS = 10;
    private static final int PASSES = 3;
    private static final int RADIX = 1 << DIGIT_BITS;

    private final int[][] keys;
    private final int[][] counts;
    private long fingerprint;

    RadixSort(int threads, int size) {
        super(threads);
        keys = new int[2][size];
        counts = new int[threads][RADIX];
    }

    /** The same for any order of the keys. */
    private static long fingerprintOf(int[] some) {
        long sum = 0;
        for (int key : some) {
            sum += (long) key * key ^ key;
        }
        return sum;
    }

    @Override
    void initialize() {
        SplittableRandom random = new SplittableRandom(1);
        Arrays.setAll(keys[0], i -> random.nextInt(1 << DIGIT_BITS * PASSES));
        fingerprint = fingerprintOf(keys[0]);
    }

    @Override
    void work(int thread) {
        int first = shareStart(thread, keys[0].length);
        int end = shareStart(thread + 1, keys[0].length);
        for (int pass = 0; pass < PASSES; pass++) {
            int[] from = keys[pass % 2];
            count(from, first, end, pass * DIGIT_BITS, counts[thread]);
            barrier();
            scatter(from, first, end, pass * DIGIT_BITS, placesFor(thread), keys[1 - pass % 2]);
            barrier();
        }
    }

    private static void count(int[] from, int first, int end, int shift, int[] histogram) {
        Arrays.fill(histogram, 0);
        for (int i = first; i < end; i++) {
            histogram[from[i] >>> shift & RADIX - 1]++;
        }
    }

    private int[] placesFor(int thread) {
        int[] places = new int[RADIX];
        int next = 0;
        for (int digit = 0; digit < RADIX; digit++) {
            for (int other = 0; other < threads; other++) {
                if (other == thread) {
                    places[digit] = next;
                }
                next += counts[other][digit];
            }
        }
        return places;
    }

    private static void scatter(int[] from, int first, int end, int shift, int[] places, int[] to) {
        for (int i = first; i < end; i++) {
            to[places[from[i] >>> shift & RADIX - 1]++] = from[i];
        }
    }

    @Override
    double verify() {
        int[] sorted = keys[PASSES % 2];
        for (int i = 1; i < sorted.length; i++) {
            require(sorted[i - 1] <= sorted[i], "keys out of order");
        }
        require(fingerprintOf(sorted) == fingerprint, "keys were lost");
        return sorted[sorted.length / 2];
    }
}

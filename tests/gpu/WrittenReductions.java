// Reductions, histograms, counters and generators as people write them, and rare paths, all as kernels.
// expect: [.regions[] | select(.backend != $backend or .plain_launches > 0) | .name] == []
// offloaded: 16
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;

public class WrittenReductions {
    private static final int N = 30_011;
    private static final int[] X = new Random(5).ints(N, -100, 100).toArray();
    private static @Reduce double energy;
    private static int hits;

    static void show(Object... values) {
        System.out.println(Arrays.deepToString(values));
    }

    static void ties(double[] values, double start) {
        double least = start;
        double most = start;
        int first = -1;
        int last = -1;
        for (@Parallel int i = 0; i < values.length; i++) {
            if (values[i] < least) {
                least = values[i];
                first = i;
            }
            if (values[i] >= most) {
                most = values[i];
                last = i;
            }
        }
        show(least, first, most, last);
    }

    static void placeInNest() {
        int best = Integer.MIN_VALUE;
        int row = -1;
        int column = -1;
        for (@Parallel int y = 0; y < 100; y++) {
            for (@Parallel int x = 0; x < 300; x++) {
                if (X[y * 300 + x] > best) {
                    best = X[y * 300 + x];
                    row = y;
                    column = x;
                }
            }
        }
        show(best, row, column);
    }

    static void bits(int limit) {
        int all = -1;
        long parity = 0;
        boolean any = false;
        boolean every = true;
        int lastMatch = -1;
        for (@Parallel int i = 0; i < N; i++) {
            all &= X[i] | 0x55;
            parity ^= (long) X[i] << i;
            any = any || X[i] > limit;
            every = every && X[i] < limit;
            if (X[i] == limit) lastMatch = i;
        }
        show(all, parity, any, every, lastMatch);
    }

    static void fields(@Reduce double[] moments) {
        for (@Parallel int i = 0; i < N; i++) {
            if (X[i] > 0) hits++;
            energy = Math.fma(X[i], 0.5, energy);
            moments[0] += X[i];
            moments[1] -= X[i] * X[i];
        }
        show(hits, energy, moments);
    }

    static void histograms(int[] counts, long[] greatest, short[] narrow) {
        for (@Parallel int i = 0; i < N; i++) {
            counts[X[i] + 100]++;
            greatest[X[i] & 3] = Math.max(greatest[X[i] & 3], -1000L * i);
            narrow[X[i] & 1] += (short) 999;
        }
        show(Arrays.hashCode(counts), greatest, narrow);
    }

    /** These terms add up without rounding, so Java's order gives the exact sum too. */
    static void weighted(double scale, @Reduce double[] sums) {
        for (@Parallel int i = 0; i < N; i++) sums[X[i] & 7] += X[i] * scale;
        show(sums);
    }

    static void joint(int[][] table) {
        for (@Parallel int i = 1; i < N; i++) table[X[i] & 3][X[i - 1] & 1]++;
        show((Object) table);
    }

    static void counters(AtomicInteger next, LongAdder total, AtomicLongArray cells) {
        int[] kept = new int[N + 5];
        for (@Parallel int i = 0; i < N; i++) if (X[i] > 50) kept[next.getAndIncrement()] = i;
        for (@Parallel int i = 0; i < N; i++) {
            next.addAndGet(X[i]);
            total.add(i);
            cells.incrementAndGet(X[i] & 3);
        }
        show(Arrays.hashCode(kept), next, total, cells);
    }

    static void generators() {
        long[] drawn = new long[2000];
        for (@Parallel int i = 0; i < drawn.length; i++) drawn[i] = new Random(i).nextInt(77) + new SplittableRandom(i).nextLong(1000);
        double[] uniform = new double[N];
        for (@Parallel int i = 0; i < N; i++) uniform[i] = Math.random() + ThreadLocalRandom.current().nextDouble();
        show(Arrays.hashCode(drawn), Math.round(10 * Arrays.stream(uniform).average().orElse(0)), Arrays.stream(uniform).distinct().count() > N - 9);
    }

    static void collections(List<Integer> list, Map<Integer, Long> map) {
        long sum = 0;
        for (@Parallel int key : list) sum += map.get(key);
        show(sum);
    }

    static void copies(int[][] rows, int[] pattern) {
        for (@Parallel int i = 0; i < rows.length; i++) {
            int[] scratch = new int[1000];
            int[] own = pattern.clone();
            own[i % own.length] = i;
            System.arraycopy(own, 0, scratch, i, own.length);
            System.arraycopy(scratch, i, scratch, i + 1, 3);
            System.arraycopy(scratch, i, rows[i], 1, 4);
        }
        show(Arrays.deepHashCode(rows));
    }

    static void quiet(int[] out, boolean verbose) {
        for (@Parallel int i = 0; i < N; i++) {
            out[i] += X[i];
            if (verbose) System.out.println("done " + i);
        }
    }

    static void validated(int[] out, int limit) {
        for (@Parallel int i = 0; i < N; i++) {
            if (i >= limit) throw new IllegalStateException("too far: " + i + " of " + N);
            out[i] += 2;
        }
    }

    static void warned(int[] out, int odd) {
        for (@Parallel int i = 0; i < N; i++) {
            out[i] = X[i] * 3;
            if (i == odd) System.out.println("odd: " + i);
        }
    }

    public static void main(String[] args) {
        double[] values = Arrays.stream(X).asDoubleStream().toArray();
        values[0] = values[N - 1] = Double.NaN;
        for (double start : new double[] {0, -100, 99, 1e9, Double.NaN}) ties(values, start);
        ties(new double[] {0.0, -0.0, 0.0, -0.0}, 1);
        placeInNest();
        bits(98);
        bits(100);
        fields(new double[] {1, 2});
        for (int length : new int[] {200, 256, 70_000}) histograms(new int[length], new long[] {-5, Long.MIN_VALUE, 7, -9_000_000}, new short[2]);
        for (double scale : new double[] {0.125, Double.MIN_VALUE, 0x1p1000, Double.POSITIVE_INFINITY}) weighted(scale, new double[8]);
        joint(new int[4][2]);
        counters(new AtomicInteger(5), new LongAdder(), new AtomicLongArray(4));
        generators();

        List<Integer> keys = Arrays.stream(X).map(x -> 3 * x).boxed().toList();
        Map<Integer, Long> map = new HashMap<>();
        keys.forEach(key -> map.put(key, 7L * key));
        collections(keys, map);
        collections(new ArrayList<>(keys), map);
        copies(new int[500][5], new int[] {1, 2, 3, 4});

        int[] out = new int[N];
        quiet(out, false);
        validated(out, N);
        try {
            validated(out, 20_000);
        } catch (IllegalStateException e) {
            show(e, e.getStackTrace()[0], Arrays.hashCode(Arrays.copyOf(out, 20_001)));
        }
        warned(out, -1);
        warned(out, 77);
        show(Arrays.hashCode(out));
    }
}

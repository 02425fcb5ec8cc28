// Long loops, which prefetch past both ends of their arrays, and strided ones, which must leave the gaps alone.
// expect: [.nodes[].methods_compiled] | add > 3
import java.util.Arrays;

public class Prefetches {
    private static final int LENGTH = 4099;
    private static final int BUCKETS = 16;

    static void smooth(long[] to, long[] from, int first) {
        for (int i = first; i < to.length - 1; i += 2) {
            to[i] = (from[i - 1] + from[i + 1]) * 3 + to[i] + i;
        }
    }

    static void addBackwards(long[] to, long[] from) {
        for (int i = to.length - 1; i >= 0; i--) {
            to[i] += from[i] ^ i;
        }
    }

    static void scatter(long[] keys, int[] next, long[] to) {
        for (long key : keys) {
            to[next[(int) key & BUCKETS - 1]++] = key;
        }
    }

    static void scatterBackwards(long[] keys, int[] end, long[] to) {
        for (long key : keys) {
            to[--end[(int) key & BUCKETS - 1]] = key;
        }
    }

    static int sortOneDigit(long[] keys, int room) {
        int[] next = new int[BUCKETS + 1];
        for (long key : keys) {
            next[((int) key & BUCKETS - 1) + 1]++;
        }
        for (int bucket = 1; bucket < BUCKETS; bucket++) {
            next[bucket] += next[bucket - 1];
        }
        long[] stable = new long[room];
        long[] reversed = new long[room];
        try {
            scatter(keys, next, stable);
            scatterBackwards(keys, next, reversed);
        } catch (ArrayIndexOutOfBoundsException e) {
            System.out.println(e.getMessage());
        }
        return Arrays.hashCode(stable) * 31 + Arrays.hashCode(reversed);
    }

    /** A store that rewrote a gap with what it had read there would lose the other thread's work. */
    static long[] countInAlternateElements() throws InterruptedException {
        long[] counts = new long[LENGTH];
        Thread other = new Thread(() -> count(counts, 1));
        other.start();
        count(counts, 0);
        other.join();
        return counts;
    }

    static void count(long[] counts, int first) {
        for (int round = 0; round < 5000; round++) {
            for (int i = first; i < counts.length; i += 2) {
                counts[i]++;
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        long[] values = new long[LENGTH];
        long[] others = new long[LENGTH];
        int hash = 0;
        for (int round = 0; round < 1500; round++) {
            smooth(values, round % 3 == 0 ? others : values, 1 + round % 2);
            addBackwards(others, values);
            hash = hash * 31 + sortOneDigit(others, LENGTH);
        }
        System.out.println(hash);
        System.out.println(sortOneDigit(others, LENGTH - 1));
        System.out.println(Arrays.stream(countInAlternateElements()).sum());
    }
}

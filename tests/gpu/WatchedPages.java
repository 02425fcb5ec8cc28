// With several nodes, a device keeps the pages that its kernels read, and must notice every change to them: by the
// host, by another node's thread or kernel, and by a new object in the same place.
// options: -Xmx100m
// offloaded: 4
// expect: region("sum").last_bytes == 0
// expect: (.nodes | length) == 1 or region("weigh").last_bytes < 2400000 * (.nodes | length) / 3
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;

public class WatchedPages {
    private static final int LENGTH = 600_000;

    static final class Item {
        long weight;
    }

    static long sum(int[] values) {
        @Reduce long total = 0;
        for (@Parallel int i = 0; i < values.length; i++) {
            total += values[i];
        }
        return total;
    }

    static long weigh(Item[] items) {
        @Reduce long total = 0;
        for (@Parallel int i = 0; i < items.length; i++) {
            total += items[i].weight;
        }
        return total;
    }

    static void smooth(int[] from, int[] to) {
        for (@Parallel int i = 1; i < to.length - 1; i++) {
            to[i] = from[i - 1] * 3 + from[i + 1];
        }
    }

    static void mirror(int[] from, int[] to) {
        for (@Parallel int i = 0; i < to.length; i++) {
            to[to.length - 1 - i] += from[i] & 7;
        }
    }

    static void elsewhere(Runnable change) throws InterruptedException {
        Thread thread = new Thread(change);
        thread.start();
        thread.join();
    }

    static void changes(int seed) throws InterruptedException {
        int[] values = new int[LENGTH];
        int[] other = new int[LENGTH];
        long seen = sum(values) + sum(values);
        Arrays.setAll(other, i -> i * seed);
        for (int round = 0; round < 9; round++) {
            int at = round * 66_601 + seed;
            switch (round % 3) {
                case 0 -> values[at] += at;
                case 1 -> elsewhere(() -> values[at] -= 5);
                default -> mirror(other, values);
            }
            seen = seen * 31 + sum(values) + sum(values);
        }
        System.out.println("changes " + seen);
    }

    public static void main(String[] args) throws InterruptedException {
        Item[] items = new Item[100_000];
        Arrays.setAll(items, i -> new Item());
        for (int round = 0; round < 6; round++) {
            int at = round * 19_001;
            elsewhere(() -> Arrays.stream(items).skip(at).limit(1).forEach(item -> item.weight += at + 1));
            System.out.println("objects " + weigh(items) + " " + weigh(items));
        }
        for (int seed = 1; seed <= 3; seed++) {
            changes(seed);
            System.gc();
        }

        int[][] buffers = {new int[LENGTH], new int[LENGTH]};
        Arrays.setAll(buffers[0], i -> i % 97);
        for (int round = 0; round < 4; round++) {
            smooth(buffers[round % 2], buffers[1 - round % 2]);
        }
        for (int round = 0; round < 4; round++) {
            System.gc();
            System.out.println("unchanged " + sum(buffers[0]));
        }
    }
}

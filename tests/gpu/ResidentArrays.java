// Arrays stay on a single node's device between regions, through collections, while the host and other threads read
// and write parts of them, and after they die and their memory is reused.
// options: -Xmx200m
// offloaded: 5
// expect: (.nodes | length) > 1 or (region("repeat") | .bytes_to_device < 3 * 8000000)
// expect: (.nodes | length) > 1 or region("repeat").last_bytes == 0
// expect: (.nodes | length) > 1 or region("rows").last_bytes < 100
// expect: (.nodes | length) > 1 or region("measured").last_bytes == 0
// expect: (.nodes | length) > 1 or .nodes[0].gpu_bytes_pinned >= 2 * 8000000
import cojvm.Parallel;
import java.util.Arrays;

public class ResidentArrays {
    private static final int LENGTH = 2_000_000;

    static void repeat(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] = values[i] * 31 + i;
        }
    }

    static void step(int[] from, int[] to) {
        for (@Parallel int i = 1; i < to.length - 1; i++) {
            to[i] = from[i - 1] ^ from[i + 1] * 3;
        }
    }

    static void evens(int[] values) {
        for (@Parallel int i = 0; i < values.length; i += 2) {
            values[i]++;
        }
    }

    static void measured(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] += i;
        }
    }

    static void rows(int[][] rows) {
        for (@Parallel int i = 0; i < 50_000; i++) {
            rows[i % 3][i] += rows[i % 3].length;
        }
    }

    /** The host reads nothing but headers. */
    static void headers() {
        int[] values = new int[100_000];
        int[][] rows = new int[3][50_000];
        long lengths = 0;
        for (int round = 0; round < 9; round++) {
            measured(values);
            rows(rows);
            lengths += values.length;
        }
        System.out.println("headers " + lengths + " " + Arrays.hashCode(values) + " " + Arrays.deepHashCode(rows));
    }

    /** The host uses all of the array each time, so it is pinned. Its memory is used again after it has died. */
    static void travelling(int seed) {
        int[] values = new int[LENGTH];
        for (int round = 0; round < 4; round++) {
            for (int i = seed; i < LENGTH; i += 1000) {
                values[i] += round;
            }
            if (round % 2 == 0) {
                evens(values);
            } else {
                step(values.clone(), values);
            }
        }
        System.out.println("travelling " + Arrays.hashCode(values));
    }

    static void untouched() {
        int[] values = new int[LENGTH];
        for (int round = 0; round < 20; round++) {
            repeat(values);
            if (round % 7 == 3) {
                System.gc();
            }
        }
        System.out.println("untouched " + Arrays.hashCode(values));
    }

    static void touched(int seed) {
        int[][] buffers = {new int[LENGTH], new int[LENGTH]};
        long seen = Arrays.hashCode(buffers[0]);
        for (int round = 0; round < 12; round++) {
            int[] result = buffers[round % 2];
            step(buffers[1 - round % 2], result);
            seen = seen * 31 + result[round * 13] + result[LENGTH - 2];
            result[(seed + round * 170_001) % LENGTH] += round;
            if (round == 7) {
                Arrays.setAll(result, i -> result[i] + i);
            }
        }
        System.out.println("touched " + seen + " " + Arrays.deepHashCode(buffers));
    }

    /** The loop writes the even elements while a thread writes odd ones. */
    static void besideAThread() throws InterruptedException {
        int[] values = new int[LENGTH];
        Thread odds = new Thread(() -> {
            for (int round = 0; round < 300; round++) {
                for (int i = 1; i < LENGTH / 3; i += 2002) {
                    values[i]++;
                }
                Thread.yield();
            }
        });
        for (int round = 0; round < 12; round++) {
            evens(values);
            if (round == 0) {
                odds.start();
            }
        }
        odds.join();
        System.out.println("beside a thread " + Arrays.hashCode(values));
    }

    public static void main(String[] args) throws InterruptedException {
        untouched();
        for (int seed = 1; seed <= 3; seed++) {
            touched(seed);
            travelling(seed);
            System.gc();
        }
        besideAThread();
        headers();
    }
}

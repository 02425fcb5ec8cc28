import cojvm.Parallel;
import java.io.FileOutputStream;
import java.io.IOException;

/**
 * Keeps three nodes at one kind of work for ever. Meanwhile it prints numbered lines, and after each adds a byte to the
 * file "printed".
 */
public class Busy {
    private static final long[] SHARED = new long[1 << 18];
    private static final Object LOCK = new Object();
    private static volatile int turns;

    private static void fetch(int id) {
        for (int i = id; i < SHARED.length; i += 512) {
            SHARED[i] += SHARED[i / 2];
        }
        turns++;
    }

    private static void lock(int id) {
        synchronized (LOCK) {
            SHARED[id]++;
            Thread.yield();
        }
    }

    private static void kernel(long[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] = values[i] * 31 + i;
        }
    }

    private static void work(String kind, int id, long[] own) {
        switch (kind) {
            case "fetch" -> fetch(id);
            case "lock" -> lock(id);
            case "collection" -> System.gc();
            case "kernel" -> kernel(own);
            default -> throw new IllegalArgumentException(kind);
        }
    }

    public static void main(String[] args) throws InterruptedException, IOException {
        work(args[0], 0, SHARED);
        for (int t = 0; t < 3; t++) {
            int id = t;
            new Thread(() -> {
                for (long[] own = new long[SHARED.length]; ; ) {
                    work(args[0], id, own);
                }
            }).start();
        }
        try (FileOutputStream printed = new FileOutputStream("printed")) {
            for (int line = 1; ; line++) {
                System.out.println(line);
                printed.write('.');
                Thread.sleep(2);
            }
        }
    }
}

// options: -Xmx48m
// Finalizers run once for objects of every node, and interned strings that nothing refers to are collected.
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

public class FinalizersAndInterning {
    private static final int THREADS = 3;
    private static final int EACH = 200;
    /** A conservative collector may keep a few. */
    private static final CountDownLatch FINALIZED = new CountDownLatch(THREADS * EACH * 9 / 10);

    static final class Mortal {
        private final int[] payload = {42};

        @Override
        @SuppressWarnings("deprecation")
        protected void finalize() {
            if (payload[0]++ == 42) {
                FINALIZED.countDown();
            }
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Elsewhere.inThreads(THREADS, id -> {
            for (int i = 0; i < EACH; i++) {
                new Mortal();
            }
        });
        do {
            System.gc();
        } while (!FINALIZED.await(100, TimeUnit.MILLISECONDS));
        System.out.println("finalized");

        String kept = new StringBuilder("ke").append("pt!").toString().intern();
        String padding = "x".repeat(20_000);
        for (int i = 0; i < 5000; i++) {
            (i + padding).intern();
        }
        Elsewhere.run(() -> System.out.println("same instance: " + (kept == "kept!")));
    }
}

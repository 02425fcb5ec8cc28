// What a method no longer needs dies at the next collection, in the interpreter and in compiled code.
// options: -Xmx64m
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.util.concurrent.CountDownLatch;
import java.util.function.Predicate;

public class DeadRoots {
    static final int MOST_OF_THE_HEAP = 36 << 20;
    static WeakReference<Object> weak;
    static Object strong;
    static Object[] chain;

    static Object watched() {
        Object object = new int[4];
        weak = new WeakReference<>(object);
        return object;
    }

    static boolean isCollected() {
        System.gc();
        return weak.refersTo(null);
    }

    static boolean temporary() {
        watched();
        return isCollected();
    }

    static boolean clearedArgument(Object argument) {
        argument = null;
        return isCollected();
    }

    /** The second place of the long was last used for the object. */
    static boolean underALong() {
        long count = 0;
        java.util.Objects.equals(null, watched());
        return count + (isCollected() ? 1 : 0) == 1;
    }

    static boolean stillNeeded() {
        Object object = watched();
        boolean collected = isCollected();
        Reference.reachabilityFence(object);
        return !collected;
    }

    static long oneArrayAtATime() {
        long total = 0;
        for (int round = 0; round < 4; round++) {
            byte[] big = new byte[MOST_OF_THE_HEAP];
            total += big.length;
        }
        return total;
    }

    static long oneBatchAtATime() {
        long total = 0;
        for (int round = 0; round < 5; round++) {
            long[][] batch = new long[70_000][];
            for (int i = 0; i < batch.length; i++) batch[i] = new long[62];
            for (long[] row : batch) total += row.length;
        }
        return total;
    }

    static String fillAndDrop() {
        try {
            while (true) chain = new Object[] {chain};
        } catch (OutOfMemoryError e) {
            chain = null;
        }
        return "recovered with " + new byte[MOST_OF_THE_HEAP].length;
    }

    static boolean endsSpinning(Predicate<WeakReference<Object>> isAlive) throws InterruptedException {
        strong = watched();
        WeakReference<Object> polled = weak;
        CountDownLatch isHot = new CountDownLatch(1);
        Thread poller = new Thread(() -> {
            for (long turns = 0; isAlive.test(polled); turns++) {
                if (turns == 3_000_000) isHot.countDown();
            }
        });
        poller.start();
        isHot.await();
        strong = null;
        while (poller.isAlive()) {
            System.gc();
            poller.join(20);
        }
        return true;
    }

    static boolean blockedThreadForgets() throws InterruptedException {
        CountDownLatch release = new CountDownLatch(1);
        Thread sleeper = new Thread(() -> {
            String.valueOf(watched());
            try {
                release.await();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        });
        sleeper.start();
        while (sleeper.getState() != Thread.State.WAITING) Thread.sleep(1);
        boolean collected = isCollected();
        release.countDown();
        return collected;
    }

    public static void main(String[] args) throws Exception {
        System.out.println("temporary " + temporary());
        System.out.println("argument " + clearedArgument(watched()));
        System.out.println("under a long " + underALong());
        System.out.println("still needed " + stillNeeded());
        System.out.println("reflective " + DeadRoots.class.getDeclaredMethod("temporary").invoke(null));
        System.out.println("arrays " + oneArrayAtATime());
        System.out.println("batches " + oneBatchAtATime());
        System.out.println(fillAndDrop());
        System.out.println("get " + endsSpinning(polled -> polled.get() != null));
        System.out.println("refersTo " + endsSpinning(polled -> !polled.refersTo(null)));
        System.out.println("blocked " + blockedThreadForgets());
    }
}

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.ReentrantLock;

/** Gets threads stuck on a monitor, on a lock, and on a class's initialisation. */
public class Stuck {
    private static final CountDownLatch ALL_HOLD = new CountDownLatch(3);

    static final class Account {
    }

    static final class Slow {
        static {
            meet();
            synchronized (ACCOUNT) {
                System.out.println("unreachable");
            }
        }

        static void use() {
        }
    }

    private static final Account ACCOUNT = new Account();
    private static final ReentrantLock LOCK = new ReentrantLock();

    private static void meet() {
        ALL_HOLD.countDown();
        while (ALL_HOLD.getCount() > 0) {
            Thread.yield();
        }
    }

    private static void holdAccount() {
        synchronized (ACCOUNT) {
            meet();
            LOCK.lock();
        }
    }

    private static void holdLock() {
        LOCK.lock();
        meet();
        Slow.use();
    }

    public static void main(String[] args) {
        new Thread(Stuck::holdAccount, "teller").start();
        new Thread(Stuck::holdLock, "locker \uD83D\uDD12").start();
        System.out.println("ready");
        Slow.use();
    }
}

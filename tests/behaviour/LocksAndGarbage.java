import java.util.concurrent.atomic.AtomicInteger;

/** Short-lived threads lock, share and drop ever new objects, for as many rounds as the argument says. */
public class LocksAndGarbage {
    private static final int THREADS = 4;
    private static final int STEPS = 200;

    static final class Account {
        final AtomicInteger visits = new AtomicInteger();
        final long[] history = new long[64];
    }

    static volatile Object sink;

    public static void main(String[] args) throws InterruptedException {
        int lost = 0;
        for (int round = Integer.parseInt(args[0]); round > 0; round--) {
            Account[] accounts = new Account[20];
            java.util.Arrays.setAll(accounts, i -> new Account());
            Elsewhere.inThreads(THREADS, id -> {
                for (int step = 0; step < STEPS; step++) {
                    Account account = accounts[step % accounts.length];
                    synchronized (account) {
                        account.history[0]++;
                    }
                    account.visits.incrementAndGet();
                    Object[] garbage = new Object[200];
                    for (int i = 0; i < garbage.length; i++) {
                        synchronized (garbage[i] = new long[i % 16]) {
                            garbage[0] = account;
                        }
                    }
                    if (step % 50 == 0) {
                        sink = garbage;
                    }
                }
            });
            for (Account account : accounts) {
                lost += 2 * THREADS * STEPS / accounts.length - account.visits.get() - (int) account.history[0];
            }
        }
        System.out.println(lost + " lost");
    }
}

// Monitors in compiled code: contended, entered again, left by exceptions, and removed with their objects.
// expect: [.nodes[].methods_compiled] | add > 3
public class Locks {
    private static final int ROUNDS = 300_000;
    private static final int THREADS = 3;

    private static final class Counter {
        private long count;

        synchronized void add(long amount) {
            count += amount;
        }

        synchronized void addTwice(long amount) {
            add(amount);
            add(amount);
        }

        synchronized void divide(int divisor) {
            count /= divisor;
        }
    }

    private static Counter escaped;

    /** The counter escapes at last, while it is locked twice, or once, or not at all. */
    static long local(int round, int depth) {
        Counter counter = new Counter();
        counter.addTwice(round);
        boolean wasHeld = false;
        synchronized (counter) {
            synchronized (counter) {
                if (depth == 2) {
                    escaped = counter;
                }
            }
            if (depth == 1) {
                escaped = counter;
            }
            if (depth > 0) {
                wasHeld = Thread.holdsLock(counter);
            }
        }
        if (depth == 0) {
            escaped = counter;
        }
        return counter.count + (wasHeld ? 1 : 0);
    }

    static long failing(Counter shared, int round) {
        Counter own = new Counter();
        try {
            own.add(round);
            own.divide(round % 7);
            shared.divide(round % 5 == 0 ? 0 : 1);
        } catch (ArithmeticException e) {
            own.add(Thread.holdsLock(shared) ? 1000 : 1);
        }
        return own.count;
    }

    static void inThreads(int count, Runnable body) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int t = 0; t < count; t++) {
            threads[t] = new Thread(body);
            threads[t].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        long sum = 0;
        for (int round = 0; round < 10 * ROUNDS; round++) {
            sum += local(round, -1);
        }
        for (int depth = 2; depth >= 0; depth--) {
            sum += local(5, depth);
            inThreads(1, () -> escaped.add(1));
            System.out.println(sum + " " + escaped.count + " " + Thread.holdsLock(escaped));
        }

        Counter shared = new Counter();
        for (int round = 0; round < ROUNDS / 10; round++) {
            sum += failing(shared, round);
        }
        inThreads(THREADS, () -> {
            Counter own = new Counter();
            escaped = own;
            for (int round = 0; round < ROUNDS; round++) {
                own.addTwice(1);
                if (round % 16 == 0) {
                    shared.addTwice(1);
                }
            }
            shared.add(own.count);
        });
        System.out.println(sum + " " + shared.count);
    }
}

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;

/** A program that the main thread sets up, and plain threads then compute between barriers. */
abstract class Program {
    final int threads;
    private final CyclicBarrier barrier;

    Program(int threads) {
        this.threads = threads;
        barrier = new CyclicBarrier(threads);
    }

    /** On the main thread, before each round. Not timed. */
    void initialize() {
    }

    abstract void work(int thread);

    /** Checks the last round's result, and returns a number that is the same on every JVM. */
    abstract double verify();

    /** What a round's time is divided by. */
    int operations() {
        return 1;
    }

    /** One round, on new threads. */
    final void run() {
        List<Thread> workers = new ArrayList<>();
        for (int index = 0; index < threads; index++) {
            int thread = index;
            workers.add(new Thread(() -> work(thread)));
        }
        workers.forEach(Thread::start);
        workers.forEach(Program::join);
    }

    final void barrier() {
        try {
            barrier.await();
        } catch (InterruptedException | BrokenBarrierException e) {
            throw new IllegalStateException(e);
        }
    }

    /** Where a thread's share of {@code count} items begins, and the one before it ends. */
    final int shareStart(int thread, int count) {
        return (int) ((long) count * thread / threads);
    }

    static void require(boolean condition, String what) {
        if (!condition) {
            throw new IllegalStateException("wrong result: " + what);
        }
    }

    static void join(Thread thread) {
        try {
            thread.join();
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}

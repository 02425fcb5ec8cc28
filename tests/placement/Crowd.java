// expect: any(.moves[]; .reason == "computes" and (.thread | startswith("worker")))
// Dealing threads out in turn puts every worker on one node and every idler on the other. The workers then spread.

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;

public class Crowd {
    private static final long NANOSECONDS = 1_500_000_000;

    public static void main(String[] args) throws InterruptedException {
        CountDownLatch end = new CountDownLatch(1);
        AtomicLong finished = new AtomicLong();
        List<Thread> workers = new ArrayList<>();
        long deadline = System.nanoTime() + NANOSECONDS;
        for (int pair = 0; pair < 2 * Runtime.getRuntime().availableProcessors(); pair++) {
            Thread worker = new Thread(() -> {
                while (System.nanoTime() < deadline) {
                    Long.toString(deadline).hashCode();
                }
                finished.incrementAndGet();
            }, "worker " + pair);
            worker.start();
            workers.add(worker);
            new Thread(() -> {
                try {
                    end.await();
                } catch (InterruptedException e) {
                    throw new AssertionError(e);
                }
            }).start();
        }
        for (Thread worker : workers) {
            worker.join();
        }
        end.countDown();
        System.out.println("all finished: " + (finished.get() == workers.size()));
    }
}

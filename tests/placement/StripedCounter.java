// expect: [.nodes[].tokens_granted] | add < 2000
// Threads on two nodes that add to one LongAdder soon have a cell each.

import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.LongAdder;

public class StripedCounter {
    public static void main(String[] args) throws InterruptedException {
        LongAdder total = new LongAdder();
        Thread[] workers = new Thread[2];
        CyclicBarrier start = new CyclicBarrier(workers.length);
        for (int index = 0; index < workers.length; index++) {
            workers[index] = new Thread(() -> {
                try {
                    start.await();
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
                for (int count = 0; count < 30_000_000; count++) {
                    total.increment();
                }
            });
            workers[index].start();
        }
        for (Thread worker : workers) {
            worker.join();
        }
        System.out.println(total.sum());
    }
}

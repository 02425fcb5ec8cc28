// spread
// A barrier's wait is a managed block, so a pool adds workers, or goes without if it may not. It has a blocker too.
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

public class BarrierInPool {
    static void meet(ForkJoinPool pool, int parties) throws Exception {
        CyclicBarrier barrier = new CyclicBarrier(parties);
        List<Future<Integer>> tasks = new ArrayList<>();
        for (int party = 0; party < parties; party++) {
            tasks.add(pool.submit(() -> barrier.await() + barrier.await()));
        }
        int indices = 0;
        for (Future<Integer> task : tasks) {
            indices += task.get(60, TimeUnit.SECONDS);
        }
        System.out.println(indices + " " + pool.awaitQuiescence(60, TimeUnit.SECONDS));
    }

    public static void main(String[] args) throws Exception {
        meet(new ForkJoinPool(2), 8);
        meet(new ForkJoinPool(2, ForkJoinPool.defaultForkJoinWorkerThreadFactory, null, false, 2, 2, 2, null, 1, TimeUnit.MINUTES), 2);

        CyclicBarrier barrier = new CyclicBarrier(2);
        Thread waiter = new Thread(() -> Elsewhere.showFailure(barrier::await));
        waiter.start();
        while (LockSupport.getBlocker(waiter) == null) {
            Thread.yield();
        }
        System.out.println(LockSupport.getBlocker(waiter).getClass().getName());
        barrier.await();
        waiter.join();
        System.out.println(LockSupport.getBlocker(waiter));
    }
}

// expect: .nodes[1].tasks_received > 0
// expect: ([.nodes[].tokens_granted] | add) < 600 + .nodes[0].moves_ordered
// A pool's workers keep to the pool's node, and only their tasks travel. The tasks see nothing of that.

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

public class PoolTasks {
    private static final ThreadLocal<Thread> OWNER = ThreadLocal.withInitial(Thread::currentThread);

    private static String callers() {
        return Arrays.stream(new Throwable().getStackTrace()).skip(1).map(StackTraceElement::getMethodName)
                .collect(Collectors.joining(" "));
    }

    private static String work(int number) throws InterruptedException {
        Thread.sleep(2);
        if (number % 50 == 49) {
            throw new IllegalStateException("task " + number);
        }
        return (OWNER.get() == Thread.currentThread()) + " " + callers();
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        List<Future<String>> results = new ArrayList<>();
        for (int number = 0; number < 600; number++) {
            int own = number;
            results.add(pool.submit(() -> work(own)));
        }
        String last = "";
        for (Future<String> result : results) {
            try {
                if (!result.get().equals(last)) {
                    last = result.get();
                    System.out.println(last);
                }
            } catch (ExecutionException e) {
                System.out.println(e.getCause());
            }
        }
        System.out.println(CompletableFuture.supplyAsync(() -> 20, pool).thenApplyAsync(x -> x + 1, pool)
                .thenCombineAsync(CompletableFuture.supplyAsync(() -> 2, pool), (x, y) -> x * y, pool).get());

        CountDownLatch started = new CountDownLatch(4);
        CountDownLatch interrupted = new CountDownLatch(4);
        for (int worker = 0; worker < 4; worker++) {
            pool.execute(() -> {
                started.countDown();
                try {
                    new CountDownLatch(1).await();
                } catch (InterruptedException e) {
                    interrupted.countDown();
                }
            });
        }
        started.await();
        pool.shutdownNow();
        interrupted.await();
        System.out.println(pool.awaitTermination(4, TimeUnit.MINUTES));
    }
}

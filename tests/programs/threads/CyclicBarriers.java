import java.util.Arrays;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/** All that a CyclicBarrier promises, with its parties on several nodes. */
public class CyclicBarriers {
    private static CyclicBarrier current;

    /** A thread whose result is what its call returned or threw, and whether it was left interrupted. */
    private record Party(Thread thread, FutureTask<String> result) {
        static Party start(Callable<Object> call) {
            FutureTask<String> result = new FutureTask<>(() -> {
                try {
                    return call.call() + " " + Thread.interrupted();
                } catch (Exception failure) {
                    return failure + " " + Thread.interrupted();
                }
            });
            Thread thread = new Thread(result);
            thread.start();
            return new Party(thread, result);
        }

        static Party waitingAt(CyclicBarrier barrier) throws InterruptedException {
            return waitingIn(barrier::await);
        }

        static Party waitingIn(Callable<Object> call) throws InterruptedException {
            Party party = start(call);
            while (party.thread.getState() != Thread.State.WAITING) {
                Thread.sleep(1);
            }
            return party;
        }
    }

    private static void show(String what, CyclicBarrier barrier, Party... parties) throws Exception {
        System.out.println(what);
        for (Party party : parties) {
            System.out.println("  " + party.result.get());
        }
        System.out.println("  broken " + barrier.isBroken() + ", waiting " + barrier.getNumberWaiting());
    }

    private static void waysToEnd() throws Exception {
        CyclicBarrier barrier = new CyclicBarrier(3);
        show("passing", barrier, Party.waitingAt(barrier), Party.waitingAt(barrier), Party.start(barrier::await));
        Party[] two = {Party.waitingAt(barrier), Party.waitingAt(barrier)};
        two[1].thread.interrupt();
        show("interrupt", barrier, two);
        Callable<Object> interruptedFirst = () -> {
            Thread.currentThread().interrupt();
            return barrier.await();
        };
        show("already broken", barrier, Party.start(barrier::await), Party.start(interruptedFirst));
        barrier.reset();
        show("interrupted before", barrier, Party.waitingAt(barrier), Party.start(interruptedFirst));
        for (long millis : new long[] {20, 0, Long.MIN_VALUE}) {
            barrier.reset();
            show("time-out " + millis, barrier, Party.waitingAt(barrier),
                    Party.start(() -> barrier.await(millis, TimeUnit.MILLISECONDS)));
        }
        barrier.reset();
        show("last with no time", barrier, Party.waitingAt(barrier), Party.waitingAt(barrier),
                Party.start(() -> barrier.await(0, TimeUnit.SECONDS)));
        Party waiter = Party.waitingAt(barrier);
        barrier.reset();
        show("reset", barrier, waiter);

        CyclicBarrier pair = new CyclicBarrier(2);
        AtomicInteger passed = new AtomicInteger();
        Elsewhere.inThreads(4, id -> {
            for (int round = 0; round < 50; round++) {
                try {
                    passed.addAndGet(1 + pair.await(0, TimeUnit.SECONDS));
                } catch (TimeoutException | BrokenBarrierException expected) {
                    pair.reset();
                }
            }
        });
        System.out.println(passed + " passed without waiting");
    }

    private static void withAction(String what, Runnable action) throws Exception {
        current = new CyclicBarrier(2, action);
        show(what, current, Party.waitingAt(current), Party.start(current::await));
    }

    private static void actions() throws Exception {
        StringBuilder seen = new StringBuilder();
        withAction("looking", () -> seen.append(current.getNumberWaiting() + " " + current.isBroken()));
        System.out.println(seen);
        withAction("resetting", () -> current.reset());
        withAction("failing", () -> {
            throw new IllegalStateException("in the action");
        });

        Semaphore started = new Semaphore(0);
        Semaphore mayEnd = new Semaphore(0);
        CyclicBarrier barrier = new CyclicBarrier(2, () -> {
            started.release();
            mayEnd.acquireUninterruptibly();
        });
        Party first = Party.waitingAt(barrier);
        Party last = Party.start(barrier::await);
        started.acquire();
        first.thread.interrupt();
        Party onlooker = Party.start(barrier::getNumberWaiting);
        Thread.sleep(20);
        mayEnd.release();
        show("interrupt during the action", barrier, first, last, onlooker);
    }

    private static void arrivalsDuringAnAction() throws Exception {
        Semaphore mayEnd = new Semaphore(0);
        CyclicBarrier alone = new CyclicBarrier(1, mayEnd::acquireUninterruptibly);
        Party first = Party.waitingIn(() -> {
            alone.await();
            mayEnd.release();
            return "released the next";
        });
        Party second = Party.waitingAt(alone);
        mayEnd.release();
        show("one action after another", alone, first, second);

        first = Party.waitingAt(alone);
        second = Party.waitingAt(alone);
        second.thread.interrupt();
        mayEnd.release();
        show("interrupt behind an action", alone, first, second);
    }

    private static void writesAreVisible() throws Exception {
        int parties = 5;
        long[][] cells = new long[parties][1500];
        long[] total = new long[1];
        CyclicBarrier plain = new CyclicBarrier(parties);
        CyclicBarrier summing = new CyclicBarrier(parties, () -> total[0] += Arrays.stream(cells[2]).sum());
        AtomicInteger indices = new AtomicInteger();
        Elsewhere.inThreads(parties, id -> {
            for (int round = 0; round < 100; round++) {
                long next = cells[(id + 1) % parties][round * 14] + total[0] % 7 + id;
                indices.addAndGet(plain.await());
                Arrays.fill(cells[id], next);
                summing.await();
            }
        });
        System.out.println("total " + total[0] + ", indices " + indices);
    }

    /** An interrupt that the thread has already cleared must not break a barrier, however late its signal comes. */
    private static void clearedInterrupts() throws Exception {
        CyclicBarrier barrier = new CyclicBarrier(2);
        Party target = Party.start(() -> {
            for (int round = 0; round < 100; round++) {
                while (!Thread.interrupted()) {
                    Thread.yield();
                }
                barrier.await();
            }
            return "done";
        });
        for (int round = 0; round < 100; round++) {
            target.thread.interrupt();
            barrier.await();
        }
        show("cleared interrupts", barrier, target);
    }

    private static void newBarriersAreWhole() throws InterruptedException, BrokenBarrierException {
        int broken = 0;
        for (int count = 0; count < 3000; count++) {
            CyclicBarrier barrier = new CyclicBarrier(2);
            broken += barrier.isBroken() ? 1 : 0;
            try {
                barrier.await(0, TimeUnit.SECONDS);
            } catch (TimeoutException expected) {
                if (count % 1000 == 999) {
                    System.gc();
                }
            }
        }
        System.out.println(broken + " were broken from the start");
    }

    public static void main(String[] args) throws Exception {
        waysToEnd();
        actions();
        arrivalsDuringAnAction();
        writesAreVisible();
        clearedInterrupts();
        newBarriersAreWhole();
    }
}

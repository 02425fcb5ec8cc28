// expect: all(.nodes[]; .activations_moved > 20)
// While threads move all the time, nothing that they or others can see of them changes.

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

public class Travellers {
    private static final int ROUNDS = 150;
    private static final ThreadLocal<String> OWN = new ThreadLocal<>();
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

    private static void check(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError(what);
        }
    }

    /** Long enough for an order to come, in a loop that can take it. */
    private static void linger() {
        for (long end = System.nanoTime() + 1_000_000; System.nanoTime() < end; ) {
            Thread.yield();
        }
    }

    private static String locals() {
        long wide = 1L << 40;
        double real = 0.5;
        float narrow = 3;
        int[] counts = new int[3];
        Object none = null;
        String text = "";
        Thread self = Thread.currentThread();
        OWN.set("mine");
        for (int round = 0; round < ROUNDS; round++) {
            linger();
            wide = wide * 31 + round;
            real += round / 7.0;
            narrow *= 1.01f;
            counts[round % 3] += round;
            text = text.length() > 9 ? "" : text + round;
            check(Thread.currentThread() == self && OWN.get().equals("mine"), "identity");
        }
        return wide + " " + real + " " + narrow + " " + Arrays.toString(counts) + " " + none + " " + text;
    }

    private static String traceBelow(int depth) {
        String trace = null;
        for (int turn = 0; turn < 2; turn++) {
            linger();
            String next = depth == 0 ? Arrays.toString(new Throwable().getStackTrace()) : traceBelow(depth - 1);
            check(trace == null || trace.equals(next), "stack trace");
            trace = next;
        }
        return trace;
    }

    private static int throwAt(int last) {
        for (int round = 0; ; round++) {
            linger();
            if (round == last) {
                throw new IllegalStateException("at " + round);
            }
        }
    }

    private static int exceptions() {
        int caught = 0;
        for (int round = 0; round < ROUNDS / 3; round++) {
            try {
                throwAt(round % 5);
            } catch (IllegalStateException e) {
                caught += e.getMessage().equals("at " + round % 5) ? 1 : 0;
            }
        }
        return caught;
    }

    private static int locks() {
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        int entries = 0;
        lock.lock();
        for (int round = 0; round < ROUNDS / 3; round++) {
            synchronized (monitor) {
                for (int inner = 0; inner < 2; inner++) {
                    linger();
                    synchronized (monitor) {
                        entries += Thread.holdsLock(monitor) && lock.isHeldByCurrentThread() ? 1 : 0;
                    }
                }
            }
            linger();
        }
        lock.unlock();
        return entries;
    }

    /** A lost permit would leave it parked, and a doubled one would end the timed park early. */
    private static boolean permits() {
        for (int round = 0; round < ROUNDS / 3; round++) {
            LockSupport.unpark(Thread.currentThread());
            linger();
            LockSupport.park();
            linger();
            long start = System.nanoTime();
            LockSupport.parkNanos(1_000_000);
            check(System.nanoTime() - start >= 1_000_000, "a permit was left over");
        }
        return true;
    }

    private static int signals() throws InterruptedException {
        AtomicInteger turn = new AtomicInteger();
        Thread receiver = new Thread(() -> {
            for (int round = 0; round < ROUNDS; round++) {
                linger();
                while (round % 2 == 0 ? turn.get() == 2 * round : !Thread.interrupted()) {
                    LockSupport.park();
                }
                turn.set(2 * round + 2);
            }
        });
        receiver.start();
        for (int round = 0; round < ROUNDS; round++) {
            if (round % 4 < 2) {
                while (receiver.getState() != Thread.State.WAITING) {
                    Thread.yield();
                }
            }
            if (round % 2 == 0) {
                turn.incrementAndGet();
                LockSupport.unpark(receiver);
            } else {
                receiver.interrupt();
            }
            while (turn.get() != 2 * round + 2) {
                Thread.yield();
            }
        }
        receiver.join();
        return turn.get();
    }

    private static long meters() throws InterruptedException {
        long id = Thread.currentThread().getId();
        long before = THREADS.getThreadInfo(id).getWaitedCount();
        long time = 0;
        for (int round = 0; round < ROUNDS / 3; round++) {
            linger();
            Thread.sleep(1);
            long now = THREADS.getCurrentThreadCpuTime();
            check(now >= time, "processor time went back");
            time = now;
        }
        return Math.min(THREADS.getThreadInfo(id).getWaitedCount() - before, ROUNDS / 3);
    }

    private static boolean droppedObjects() {
        Object held = new long[1000];
        WeakReference<Object> weak = new WeakReference<>(held);
        for (int round = 0; round < 40; round++) {
            linger();
            if (round == 30) {
                check(held.hashCode() == weak.get().hashCode(), "a live object was lost");
                held = null;
            }
            if (round % 10 == 9) {
                System.gc();
            }
        }
        return weak.get() == null;
    }

    public static void main(String[] args) throws Exception {
        Map<String, Callable<Object>> checks = new TreeMap<>(Map.of(
                "locals", Travellers::locals,
                "traces", () -> traceBelow(5),
                "exceptions", Travellers::exceptions,
                "locks", Travellers::locks,
                "permits", Travellers::permits,
                "signals", Travellers::signals,
                "meters", Travellers::meters,
                "dropped objects", Travellers::droppedObjects));
        List<String> results = new ArrayList<>();
        for (Map.Entry<String, Callable<Object>> check : checks.entrySet()) {
            FutureTask<Object> task = new FutureTask<>(check.getValue());
            new Thread(task).start();
            results.add(check.getKey() + ": " + task.get());
        }
        results.forEach(System.out::println);
    }
}

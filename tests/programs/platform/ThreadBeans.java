// spread
// What ThreadMXBean and stack samples say of threads on other nodes.
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

public class ThreadBeans {
    static final com.sun.management.ThreadMXBean THREADS = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
    static final AtomicLong COUNTER = new AtomicLong();
    static volatile boolean stop;
    static Object sink;

    static Thread start(Elsewhere.Body body) {
        Thread thread = new Thread(() -> {
            try {
                body.run();
            } catch (Throwable failure) {
                throw new AssertionError(failure);
            }
        });
        thread.start();
        return thread;
    }

    static void awaitState(Thread thread, Thread.State state) {
        while (thread.getState() != state) {
            Thread.yield();
        }
    }

    static synchronized void holdAll(ReentrantLock lock, CountDownLatch holding, Semaphore done) {
        synchronized (new int[100_000]) {
            lock.lock();
            holding.countDown();
            done.acquireUninterruptibly();
        }
    }

    static void heldLocks() throws InterruptedException {
        CountDownLatch holding = new CountDownLatch(1);
        Semaphore done = new Semaphore(0);
        ReentrantLock lock = new ReentrantLock();
        Thread holder = start(() -> holdAll(lock, holding, done));
        holding.await();
        awaitState(holder, Thread.State.WAITING);
        ThreadInfo info = Arrays.stream(THREADS.dumpAllThreads(true, true))
                .filter(each -> each.getThreadId() == holder.getId()).findFirst().orElseThrow();
        // A VM need not know the frame, but must not name a wrong one.
        Arrays.stream(info.getLockedMonitors()).map(monitor -> monitor.getClassName() + " "
                + (monitor.getLockedStackDepth() < 0 || monitor.getLockedStackFrame().getMethodName().equals("holdAll")))
                .sorted().forEach(System.out::println);
        Arrays.stream(info.getLockedSynchronizers()).forEach(held -> System.out.println(held.getClassName()));
        System.out.println("parked on " + info.getLockInfo().getClassName());
        done.release();
        holder.join();
        System.out.println("ended: " + THREADS.getThreadInfo(holder.getId()) + " " + THREADS.getThreadCpuTime(holder.getId()));
    }

    static void waits() throws InterruptedException {
        THREADS.setThreadContentionMonitoringEnabled(true);
        Object monitor = new Object();
        Thread waiter;
        synchronized (monitor) {
            waiter = start(() -> {
                synchronized (monitor) {
                    monitor.wait();
                }
            });
            while (THREADS.getThreadInfo(waiter.getId()).getLockOwnerId() != Thread.currentThread().getId()) {
                Thread.yield();
            }
            Thread.sleep(30);
            ThreadInfo info = THREADS.getThreadInfo(waiter.getId());
            System.out.println(info.getThreadState() + " " + (info.getBlockedCount() > 0) + " " + (info.getBlockedTime() >= 25));
        }
        awaitState(waiter, Thread.State.WAITING);
        synchronized (monitor) {
            System.out.println("waited " + THREADS.getThreadInfo(waiter.getId()).getWaitedCount());
            monitor.notify();
            System.out.println("notified: " + waiter.getState());
        }
        waiter.join();
    }

    static void meters() throws InterruptedException {
        Semaphore allocated = new Semaphore(0);
        Semaphore done = new Semaphore(0);
        Thread worker = start(() -> {
            long before = THREADS.getCurrentThreadAllocatedBytes();
            for (int i = 0; i < 2000; i++) {
                sink = new byte[1000];
            }
            System.out.println("allocated: " + (THREADS.getCurrentThreadAllocatedBytes() - before) / 500_000);
            allocated.release();
            done.acquire();
        });
        allocated.acquire();
        long[] ids = {worker.getId(), Thread.currentThread().getId()};
        System.out.println("seen from outside: " + (THREADS.getThreadAllocatedBytes(ids)[0] >= 2_000_000));
        long user = THREADS.getThreadUserTime(ids)[0];
        System.out.println("times: " + (user >= 0 && THREADS.getThreadCpuTime(ids)[0] > 0));
        done.release();
        worker.join();
    }

    /** Everyone takes the locks in the same order. */
    static void noFalseDeadlock() throws InterruptedException {
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        Thread[] threads = new Thread[3];
        Arrays.setAll(threads, index -> start(() -> {
            while (!stop) {
                synchronized (monitor) {
                    Thread.yield();
                }
                lock.lock();
                Thread.yield();
                lock.unlock();
            }
        }));
        int alarms = 0;
        for (long end = System.nanoTime() + 700_000_000; System.nanoTime() < end; ) {
            alarms += THREADS.findDeadlockedThreads() != null ? 1 : 0;
        }
        finish(threads);
        System.out.println(alarms + " false alarms");
    }

    static void spin(CountDownLatch spinning) {
        spinning.countDown();
        while (!stop) {
            COUNTER.incrementAndGet();
        }
    }

    static void samplesHaveTheTopFrame() throws InterruptedException {
        CountDownLatch spinning = new CountDownLatch(2);
        Thread[] threads = {start(() -> spin(spinning)), start(() -> spin(spinning))};
        spinning.await();
        int without = 0;
        for (int sample = 0; sample < 80; sample++) {
            Thread.sleep(8);
            without += Arrays.toString(threads[sample % 2].getStackTrace()).contains(".spin(") ? 0 : 1;
        }
        finish(threads);
        System.out.println(without + " samples without spin");
    }

    static void finish(Thread[] threads) throws InterruptedException {
        stop = true;
        for (Thread thread : threads) {
            thread.join();
        }
        stop = false;
    }

    public static void main(String[] args) throws InterruptedException {
        heldLocks();
        waits();
        meters();
        noFalseDeadlock();
        samplesHaveTheTopFrame();
    }
}

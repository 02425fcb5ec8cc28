// spread
// The platform beans see the cluster as one VM, deadlocks across nodes included.
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryUsage;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.ObjectName;

public class ManagementBeans {
    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    static void start(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void deadlock(ThreadMXBean threads) throws InterruptedException {
        System.out.println("deadlocked at first: " + Arrays.toString(threads.findDeadlockedThreads()));
        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        Phaser both = new Phaser(2);
        start("left", () -> {
            synchronized (monitor) {
                both.arriveAndAwaitAdvance();
                lock.lock();
            }
        });
        start("right", () -> {
            lock.lock();
            both.arriveAndAwaitAdvance();
            synchronized (monitor) {
                lock.unlock();
            }
        });
        while (threads.findDeadlockedThreads() == null) {
            Thread.sleep(10);
        }
        Arrays.stream(threads.getThreadInfo(threads.findDeadlockedThreads(), 100))
                .map(info -> info.getThreadName() + " " + info.getThreadState() + " on " + info.getLockInfo().getClassName()
                        + " of " + info.getLockOwnerName() + ", frames " + info.getStackTrace().length)
                .sorted().forEach(System.out::println);
        System.out.println("by monitors alone: " + Arrays.toString(threads.findMonitorDeadlockedThreads()));
    }

    public static void main(String[] args) throws Exception {
        Elsewhere.run(() -> {
            System.out.println("pid: " + (ManagementFactory.getRuntimeMXBean().getPid() == ProcessHandle.current().pid()));
            System.out.println("uptime: " + (ManagementFactory.getRuntimeMXBean().getUptime() > 0));
            System.out.println("classes: " + (ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 300));
            System.out.println("system: " + ManagementFactory.getOperatingSystemMXBean().getName());
            MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
            System.out.println("heap: " + (heap.getCommitted() > 0 && heap.getUsed() <= heap.getMax()));
            long before = collections();
            System.gc();
            System.out.println("collected: " + (collections() > before));
            ThreadMXBean threads = ManagementFactory.getThreadMXBean();
            System.out.println("cpu time: " + (threads.getCurrentThreadCpuTime() > 0));
            System.out.println("threads: " + (threads.getThreadCount() - threads.getDaemonThreadCount()));
            System.out.println("dump: " + Arrays.stream(threads.dumpAllThreads(false, false)).map(ThreadInfo::getThreadName).anyMatch("main"::equals));
            System.out.println("server: " + ManagementFactory.getPlatformMBeanServer().getAttribute(new ObjectName("java.lang:type=Runtime"), "SpecVersion"));
            deadlock(threads);
        });
    }
}

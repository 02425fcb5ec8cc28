// options: --enable-preview
import java.net.*;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** What a program sees of virtual threads and scoped values. */
public class VirtualThreads {
    static final ScopedValue<String> USER = ScopedValue.newInstance();
    static final ThreadLocal<Integer> LOCAL = new ThreadLocal<>();

    interface Body {
        void run() throws Exception;
    }

    static Thread start(Body body) {
        return Thread.ofVirtual().name("virtual").start(() -> {
            try {
                body.run();
            } catch (Exception e) {
                System.out.println(e.getClass().getSimpleName() + ", interrupted " + Thread.currentThread().isInterrupted());
            }
        });
    }

    static void await(Thread thread, Thread.State state) throws InterruptedException {
        while (thread.getState() != state) Thread.sleep(1);
    }

    static List<String> ownMethods(StackTraceElement[] trace) {
        return Arrays.stream(trace).filter(e -> e.getClassName().equals("VirtualThreads")).map(StackTraceElement::toString).toList();
    }

    /** All are alive at once, which is more than a node has platform threads for. */
    static void many() throws Exception {
        int count = 70_000;
        CountDownLatch go = new CountDownLatch(1);
        long[] results = new long[count];
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            int own = i;
            threads[i] = start(() -> {
                LOCAL.set(own);
                go.await();
                results[own] = LOCAL.get() * 3L;
            });
        }
        go.countDown();
        for (Thread thread : threads) thread.join();
        System.out.println(Arrays.stream(results).sum() + " " + Arrays.stream(threads).map(Thread::threadId).distinct().count());
    }

    static void executor() throws Exception {
        List<Future<Long>> futures = new ArrayList<>();
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 300; i++) {
                long seed = i;
                futures.add(executor.submit(() -> {
                    Thread.sleep(Duration.ofMillis(seed % 7));
                    return new Random(seed).longs(20_000).sum();
                }));
            }
        }
        System.out.println(futures.stream().mapToLong(Future::resultNow).sum());
    }

    static void statesAndStacks() throws Exception {
        Object blocker = new Object();
        AtomicBoolean released = new AtomicBoolean();
        Thread parked = start(() -> {
            while (!released.get()) LockSupport.park(blocker);
            System.out.println(Arrays.toString(new Throwable().getStackTrace()));
            System.out.println(StackWalker.getInstance().<Long>walk(frames -> frames.count()));
        });
        await(parked, Thread.State.WAITING);
        System.out.println(ownMethods(parked.getStackTrace()) + " " + (LockSupport.getBlocker(parked) == blocker));
        released.set(true);
        LockSupport.unpark(parked);
        parked.join();
        System.out.println(parked.getState() + " " + parked.getStackTrace().length + " " + parked.isVirtual());

        AtomicInteger phase = new AtomicInteger();
        Thread running = start(() -> {
            phase.set(1);
            while (phase.get() == 1) Thread.onSpinWait();
        });
        while (phase.get() == 0) Thread.sleep(1);
        System.out.println(ownMethods(running.getStackTrace()).getLast() + " " + running.getState());
        phase.set(2);
        running.join();
    }

    static void interrupts() throws Exception {
        Object monitor = new Object();
        CyclicBarrier barrier = new CyclicBarrier(2);
        Body waiting = () -> {
            synchronized (monitor) {
                monitor.wait(600_000);
            }
        };
        for (Body body : List.<Body>of(() -> Thread.sleep(600_000), waiting, () -> barrier.await(10, TimeUnit.MINUTES))) {
            Thread thread = start(body);
            await(thread, Thread.State.TIMED_WAITING);
            thread.interrupt();
            thread.join();
        }
    }

    /** More wait in a monitor than there are carriers at first, for one that starts after them. */
    static void monitors() throws Exception {
        int[] arrived = {0};
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            threads.add(start(() -> {
                synchronized (arrived) {
                    if (++arrived[0] == 100) arrived.notifyAll();
                    while (arrived[0] < 100) arrived.wait();
                    Thread.sleep(1);
                    if (Thread.holdsLock(arrived)) arrived[0]++;
                }
            }));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(arrived[0]);
    }

    static void scopedValues() throws Exception {
        Queue<String> seen = new ConcurrentLinkedQueue<>();
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            String name = "user" + i;
            threads.add(start(() -> ScopedValue.where(USER, name).run(() -> {
                String before = USER.get();
                ScopedValue.where(USER, "inner").run(() -> LockSupport.parkNanos(1_000_000));
                Thread.yield();
                seen.add(before + "=" + USER.get());
            })));
        }
        for (Thread thread : threads) thread.join();
        System.out.println(new TreeSet<>(seen) + " " + USER.isBound());
    }

    static void sockets() throws Exception {
        try (ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            AtomicInteger sum = new AtomicInteger();
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < 10; i++) {
                int own = i;
                threads.add(start(() -> {
                    try (Socket socket = server.accept()) {
                        socket.getOutputStream().write(2 * socket.getInputStream().read());
                    }
                }));
                threads.add(start(() -> {
                    try (Socket socket = new Socket(server.getInetAddress(), server.getLocalPort())) {
                        Thread.sleep(5);
                        socket.getOutputStream().write(own);
                        sum.addAndGet(socket.getInputStream().read());
                    }
                }));
            }
            for (Thread thread : threads) thread.join();
            System.out.println(sum);
        }
    }

    public static void main(String[] args) throws Exception {
        executor();
        statesAndStacks();
        interrupts();
        monitors();
        scopedValues();
        sockets();
        many();
    }
}

// options: --enable-preview -Djdk.virtualThreadScheduler.parallelism=3
// expect: .nodes | length == 1 or (map(.trips_hosted) | add > 0)
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.stream.IntStream;

/** More virtual threads compute than their node has carriers, and then do what brings them back from another node. */
public class Trips {
    static final ThreadLocal<Long> LOCAL = new ThreadLocal<>();
    static final ScopedValue<Long> SCOPED = ScopedValue.newInstance();

    static long work(long seed) {
        long x = seed + 1;
        for (int i = 0; i < 100_000; i++) {
            x ^= x << 13;
            x ^= x >>> 7;
            x ^= x << 17;
        }
        return x & 0xFFFF;
    }

    static Object task(long seed, BlockingQueue<Thread> toInterrupt) throws Exception {
        long sum = work(seed);
        Object monitor = new Object();
        switch ((int) seed % 7) {
            case 0 -> throw new IllegalStateException(new Throwable().getStackTrace()[1].getMethodName() + sum);
            case 1 -> {
                LOCAL.set(sum);
                Thread.sleep(1);
                sum = work(sum) + LOCAL.get();
            }
            case 2 -> {
                synchronized (monitor) {
                    Thread.sleep(1);
                    sum += Thread.currentThread().isVirtual() ? 1 : 0;
                }
                Thread.yield();
            }
            case 3 -> {
                toInterrupt.add(Thread.currentThread());
                try {
                    Thread.yield();
                    sum = work(sum);
                    synchronized (monitor) {
                        while (true) monitor.wait();
                    }
                } catch (InterruptedException e) {
                    sum += Thread.interrupted() ? 1 : 0;
                }
            }
            case 4 -> {
                long[] seen = new long[1];
                ScopedValue.where(SCOPED, sum).run(() -> {
                    Thread.yield();
                    seen[0] = work(seed + 1) + SCOPED.get();
                });
                sum = seen[0];
            }
            case 5 -> {
                for (int i = 0; i < 3; i++) {
                    Thread.yield();
                    sum = work(sum);
                }
            }
            default -> sum++;
        }
        return sum;
    }

    /** Wherever they run, they can be seen to. With one carrier on each node, the second to spin is on a trip. */
    static void observed() throws Exception {
        AtomicBoolean stop = new AtomicBoolean();
        AtomicReferenceArray<Thread> threads = new AtomicReferenceArray<>(8);
        AtomicIntegerArray isSpinning = new AtomicIntegerArray(8);
        for (int i = 0; i < 8; i++) {
            int own = i;
            threads.set(i, Thread.startVirtualThread(() -> spin(isSpinning, own, stop)));
        }
        Set<String> seen = new TreeSet<>();
        while (IntStream.range(0, 8).map(isSpinning::get).sum() < 2) Thread.sleep(1);
        for (int round = 0; round < 3; round++) {
            Thread.sleep(30);
            for (int i = 0; i < 8; i++) {
                if (isSpinning.get(i) == 0) continue;
                boolean inSpin = Arrays.stream(threads.get(i).getStackTrace()).anyMatch(e -> e.getMethodName().equals("spin"));
                seen.add(threads.get(i).getState() + " " + inSpin);
            }
        }
        stop.set(true);
        for (int i = 0; i < 8; i++) threads.get(i).join();
        System.out.println(seen);
    }

    static void spin(AtomicIntegerArray isSpinning, int own, AtomicBoolean stop) {
        for (long round = 0; !stop.get(); round++) {
            if (round == 1) isSpinning.set(own, 1);
            Thread.onSpinWait();
        }
    }

    public static void main(String[] args) throws Exception {
        observed();
        BlockingQueue<Thread> toInterrupt = new LinkedBlockingQueue<>();
        List<Future<Object>> futures = new ArrayList<>();
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < 1400; i++) {
                long seed = i;
                futures.add(executor.submit(() -> task(seed, toInterrupt)));
            }
            for (int i = 0; i < 200; i++) toInterrupt.take().interrupt();
        }
        System.out.println(futures.stream()
                .map(future -> future.state() == Future.State.SUCCESS ? future.resultNow() : future.exceptionNow().toString())
                .toList()
                .hashCode());
    }
}

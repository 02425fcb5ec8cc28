// options: --enable-preview -Xmx128m
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.concurrent.*;

/** Virtual threads leave their carriers in the middle of all kinds of code, both cold and compiled. */
public class YieldsEverywhere {
    record Pair(long first, double second) {}

    static int pause(int value, boolean yields) {
        if (yields) Thread.yield();
        return value;
    }

    /** Every type lies in a local and on the operand stack across the call, and one object need never be allocated. */
    static double mixed(int i, boolean yields) {
        Pair pair = new Pair(i * 0x1_0000_0001L, i / 3.0);
        float small = i % 100 / 7f;
        String text = (i & 1) == 0 ? "even" : "odd";
        int[] cell = {i};
        cell[0] += pause(i, yields);
        double sum = pair.second() * (pair.first() % (small + text.charAt(pause(1, yields))));
        return sum + new StringBuffer(text).append(pause(i, yields)).length() + cell[0] + pair.first();
    }

    static int throwing(int i, boolean yields) {
        try {
            return 100 / pause(i % 5, yields);
        } catch (ArithmeticException e) {
            return -pause(1, yields);
        } finally {
            pause(0, yields);
        }
    }

    static int locked(int i, boolean yields) {
        synchronized (new Object()) {
            return pause(i, yields);
        }
    }

    static long deep(int depth) {
        return depth == 0 ? pause(1, true) : depth + deep(depth - 1) + pause(1, depth % 100 == 0);
    }

    /** The code is hot before it yields for the first time. */
    static double loop(int seed) {
        double sum = 0;
        for (int i = 0; i < 120_000; i++) {
            boolean yields = i > 60_000 && (i + seed) % 61 == 0;
            sum += mixed(i + seed, yields) + throwing(i, yields) + locked(i, yields);
        }
        return sum;
    }

    static class Initialised {
        static final int VALUE = pause(7, true);
    }

    static String indirectly() throws Throwable {
        MethodHandle handle = MethodHandles.lookup().findStatic(YieldsEverywhere.class, "pause",
                MethodType.methodType(int.class, int.class, boolean.class));
        Object reflected = YieldsEverywhere.class.getDeclaredMethod("pause", int.class, boolean.class).invoke(null, 5, true);
        Map<Integer, Integer> map = new ConcurrentHashMap<>();
        return (int) handle.invokeExact(4, true) + " " + reflected + " " + map.computeIfAbsent(6, key -> pause(key, true))
                + " " + Initialised.VALUE + " " + List.of(1, 2, 3).stream().map(x -> pause(x, true)).toList();
    }

    /** Only a parked thread refers to the object. */
    static void roots() throws Exception {
        CompletableFuture<WeakReference<int[]>> weak = new CompletableFuture<>();
        Semaphore go = new Semaphore(0);
        Thread thread = Thread.startVirtualThread(() -> {
            int[] only = {42};
            weak.complete(new WeakReference<>(only));
            go.acquireUninterruptibly();
            System.out.println(only[0]);
        });
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.gc();
        System.out.println(weak.get().get() != null);
        go.release();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            List<Future<?>> futures = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                int seed = i;
                futures.add(executor.submit(() -> loop(seed)));
            }
            futures.add(executor.submit(() -> deep(400)));
            futures.add(executor.submit(() -> {
                try {
                    return indirectly();
                } catch (Throwable e) {
                    return e;
                }
            }));
            for (Future<?> future : futures) System.out.println(future.get());
        }
        roots();
    }
}

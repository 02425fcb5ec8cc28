// Threads on other nodes run code that the main thread has made hot, and then take it where it has never been. All
// that the code has built in must mean the same there: constants, classes, call sites, locks and stack traces.
// expect: .nodes | length == 1 or (map(.methods_received) | add > 0)
// expect: .nodes[0].baseline_compilations > 0
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntUnaryOperator;

public class SharedCode {
    private static final int ROUNDS = 200_000;
    private static final int THREADS = 3;
    private static final int[] TABLE = {3, 1, 4, 1, 5, 9, 2, 6};
    private static final MethodHandle TWICE = find("twice");
    private static MethodHandle changing = find("twice");

    private interface Shape {
        double area();
    }

    private record Square(int side) implements Shape {
        public double area() {
            return side * side;
        }
    }

    private record Wave(double phase) implements Shape {
        public double area() {
            return Math.abs(Math.sin(phase)) % 0.75;
        }
    }

    private static final class Late {
        static final String NAME = String.valueOf(TABLE.length);
    }

    private static final class Tally {
        private final AtomicLong passes = new AtomicLong();
        private volatile long last;
        private long sum;

        synchronized void add(long value) {
            sum += value;
            last = value;
            passes.incrementAndGet();
        }
    }

    static int twice(int value) {
        return 2 * value;
    }

    static MethodHandle find(String name) {
        try {
            return MethodHandles.lookup().findStatic(SharedCode.class, name, MethodType.methodType(int.class, int.class));
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
    }

    static long step(int i, int novelty, Tally tally) throws Throwable {
        Shape shape = novelty == 1 ? new Wave(i) : new Square(i & 15);
        IntUnaryOperator shifted = value -> value + novelty;
        String text = (novelty == 2 ? Late.NAME : "step") + i;
        Object[] box = {text};
        tally.add(TABLE[novelty == 3 ? i & 15 : i & 7]);
        return (long) (100 * shape.area()) + shifted.applyAsInt((int) TWICE.invokeExact(i)) + (int) changing.invokeExact(i)
                + ((String) box[0]).indexOf('7') + (text.startsWith("step") ? 1 : 0);
    }

    static String run(int novelty) {
        Tally tally = new Tally();
        long sum = 0;
        String thrower = "none";
        for (int i = 0; i < ROUNDS; i++) {
            try {
                sum += step(i, i < ROUNDS - 5000 ? 0 : novelty, tally);
            } catch (Throwable failure) {
                thrower = failure.getMessage() + " in " + failure.getStackTrace()[0];
            }
        }
        return sum + " " + tally.sum + " " + tally.last + " " + tally.passes + " " + thrower;
    }

    public static void main(String[] args) throws InterruptedException {
        System.out.println(run(0));
        String[] results = new String[THREADS];
        Thread[] threads = new Thread[THREADS];
        for (int t = 0; t < THREADS; t++) {
            int id = t;
            threads[t] = new Thread(() -> results[id] = run(id + 1));
            threads[t].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        System.out.println(String.join("\n", results));
        System.gc();
        System.out.println(run(2));
    }
}

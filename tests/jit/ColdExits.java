// Code is compiled for what it has seen, and then sees something else: the interpreter must take over with the right
// locals, operands, monitors and objects.
// expect: [.nodes[].methods_compiled] | add > 5
// expect: [.nodes[].cold_exits] | add > 0
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;

public class ColdExits {
    private static final int ROUNDS = 400_000;
    private static final int TURN = 350_000;

    private record Pair(long wide, float narrow) {
    }

    private record Holder(Pair pair, byte tag) {
    }

    private static final class Late {
        static final long VALUE = System.getProperty("java.version") == null ? 0 : 77;
    }

    private static final Object LOCK = new Object();
    private static Holder escaped;

    static long deep(int i, double scale, long wide) {
        return wide + (long) (scale * (i > TURN ? Late.VALUE + i : 3));
    }

    static long operandsOnTheStack(int i) {
        float narrow = i * 0.5f;
        return i * 3L + (long) (narrow + 1.25 * deep(i, narrow, (long) i << 33));
    }

    static synchronized long locked(int i) {
        synchronized (LOCK) {
            return i > TURN ? (Thread.holdsLock(LOCK) && Thread.holdsLock(ColdExits.class) ? i : -1) : 1;
        }
    }

    static long monitors(int i) {
        return locked(i) + (i % 1000 == 0 && (Thread.holdsLock(LOCK) || Thread.holdsLock(ColdExits.class)) ? 5 : 0);
    }

    static long removedObjects(int i) {
        Pair pair = new Pair(i * 5_000_000_000L, i);
        Holder holder = new Holder(pair, (byte) i);
        int[] small = {i, -i};
        if (i > TURN) {
            escaped = holder;
            return (escaped.pair() == pair ? 1 : 0) + escaped.tag() + escaped.pair().wide() + small[i & 1];
        }
        return holder.pair().wide() + (long) pair.narrow() + small[1];
    }

    static long receivers(int i) {
        Object[] values = {i, (long) i, (double) i, "x", null};
        Object value = values[i <= TURN ? 0 : i % values.length];
        return value instanceof Number number ? number.longValue() : value == null ? -1 : value.hashCode();
    }

    static long failing(int i) {
        int[] table = i > TURN && i % 5 == 0 ? null : new int[i > TURN ? i % 3 : 3];
        Object[] strings = new String[1];
        long progress = 1;
        try {
            progress += table[1];
            progress += 100 / (i > TURN ? i % 7 : 1);
            strings[0] = i > TURN && i % 11 == 0 ? (Object) i : "fine";
            progress += ((String) (i > TURN && i % 13 == 0 ? LOCK : strings[0])).length();
            return progress + new byte[i > TURN && i % 17 == 0 ? -i : 1].length;
        } catch (ArithmeticException | NullPointerException e) {
            return progress * 1000 + e.getClass().getName().length();
        } catch (RuntimeException e) {
            return progress + e.toString().hashCode();
        } finally {
            strings[0] = null;
        }
    }

    static long thrownThroughMonitors(int i) {
        try {
            return throwing(i);
        } catch (IllegalStateException e) {
            return Thread.holdsLock(ColdExits.class) ? -1 : e.getStackTrace()[1].getLineNumber();
        }
    }

    static synchronized long throwing(int i) {
        if (i > TURN && i % 9 == 0) {
            throw new IllegalStateException();
        }
        return i;
    }

    static long iterated(int i) {
        List<Integer> list = i > TURN ? List.of(i, 2) : new ArrayList<>(List.of(i, 3));
        long sum = 0;
        for (int element : list) {
            sum += i > TURN + 100 && element == 2 ? 1000 : element;
        }
        return sum;
    }

    static void run(String name, IntToLongFunction body) {
        long hash = 0;
        for (int i = 0; i < ROUNDS; i++) {
            hash = hash * 31 + body.applyAsLong(i);
        }
        System.out.println(name + " " + hash);
    }

    public static void main(String[] args) throws InterruptedException {
        Thread worker = new Thread(() -> {
            run("operands", ColdExits::operandsOnTheStack);
            run("monitors", ColdExits::monitors);
            run("objects", ColdExits::removedObjects);
            run("receivers", ColdExits::receivers);
            run("failures", ColdExits::failing);
            run("unwinding", ColdExits::thrownThroughMonitors);
            run("iterators", ColdExits::iterated);
        });
        worker.start();
        worker.join();
    }
}

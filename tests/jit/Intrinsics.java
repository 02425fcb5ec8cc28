// Library methods that compiled code does itself, and calls through method handles and var handles.
// expect: [.nodes[].methods_compiled] | add > 5
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Objects;

public class Intrinsics {
    private interface Step {
        long at(int i) throws Throwable;
    }

    private static final double[] REALS = {0.0, -0.0, 1, -1, 0.5, -2.5, 1e300, Double.NaN, Double.POSITIVE_INFINITY};
    private static final VarHandle COUNT;
    private static final VarHandle OWNER;
    private static final VarHandle ELEMENT = MethodHandles.arrayElementVarHandle(short[].class);
    private static final VarHandle WORD = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);
    private static final MutableCallSite SITE = new MutableCallSite(MethodHandles.constant(int.class, 1));
    private static final MethodHandle CURRENT = SITE.dynamicInvoker();
    private static final MethodHandle LENGTH;

    private volatile long count;
    private Object owner;

    static {
        try {
            MethodHandles.Lookup lookup = MethodHandles.lookup();
            COUNT = lookup.findVarHandle(Intrinsics.class, "count", long.class);
            OWNER = lookup.findVarHandle(Intrinsics.class, "owner", Object.class);
            LENGTH = lookup.findVirtual(CharSequence.class, "length", MethodType.methodType(int.class));
        } catch (ReflectiveOperationException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    static void run(String name, Step step) throws Throwable {
        long hash = 0;
        for (int i = 0; i < 150_000; i++) {
            hash = hash * 31 + step.at(i);
        }
        System.out.println(name + " " + hash);
    }

    static long reals(int i) {
        double a = REALS[i % REALS.length];
        double b = REALS[i / REALS.length % REALS.length];
        return Arrays.hashCode(new double[] {Math.min(a, b), Math.max((float) a, (float) b), Math.abs(a), Math.rint(a),
            Math.floor(a), Math.ceil(b), Math.sqrt(a), Math.fma(a, b, a), a % b, Math.pow(a, 2), (long) a, (int) b,
            Double.isNaN(Math.pow(a, b)) ? 1 : 0, a < b ? 1 : a >= b ? 2 : 3});
    }

    static long bits(int i) {
        long wide = i * 0x9E3779B97F4A7C15L >> i;
        int narrow = (int) wide;
        return Long.bitCount(wide) + Long.numberOfLeadingZeros(wide) * 3L + Integer.numberOfTrailingZeros(narrow) * 5L
                + Long.reverseBytes(wide) + Integer.reverseBytes(narrow) + Math.multiplyHigh(wide, -wide)
                + Math.abs(narrow) + Objects.checkIndex(i % 7, 7);
    }

    /** Of every length up to 40, and different in one place or in none. */
    static long strings(int i) {
        char[] letters = new char[i % 41];
        Arrays.fill(letters, i % 11 == 0 ? '\u20ac' : 'a');
        String one = new String(letters);
        int place = i / 41 % 43;
        if (place < letters.length) {
            letters[place] ^= 1 << i % 8;
        }
        String other = new String(letters);
        return (one.equals(other) ? 1 : 0) + (one.equals(other + 'a') ? 2 : 0) + (one + i + other).hashCode() * 4L;
    }

    static long stores(int i) {
        Object[] array = i % 2 == 0 ? new Number[1] : new CharSequence[1];
        Object[] values = {1, "one", 1L, null, new StringBuilder()};
        try {
            array[0] = values[i < 100_000 ? i % 2 : i % 5];
            return 1;
        } catch (ArrayStoreException e) {
            return 2;
        }
    }

    static void runAll() throws Throwable {
        run("reals", Intrinsics::reals);
        run("bits", Intrinsics::bits);
        run("strings", Intrinsics::strings);
        run("stores", Intrinsics::stores);

        Intrinsics holder = new Intrinsics();
        short[] shorts = new short[5];
        byte[] bytes = new byte[20];
        run("var handles", i -> {
            COUNT.getAndAdd(holder, 3L);
            ELEMENT.setRelease(shorts, i % 5, (short) -i);
            WORD.set(bytes, i % 12, (long) i << 20);
            boolean swapped = OWNER.compareAndSet(holder, i % 3 == 0 ? null : bytes, i % 2 == 0 ? bytes : null);
            return (long) COUNT.compareAndExchange(holder, 300L, 0L) + (short) ELEMENT.getVolatile(shorts, 2)
                    + (long) WORD.get(bytes, 5) + (swapped ? 1 : 0);
        });
        ByteBuffer direct = ByteBuffer.allocateDirect(64);
        run("direct buffer", i -> i % 100 == 0 ? direct.putInt(i % 59, i).getLong(i % 53) : 0);

        CharSequence[] texts = {"one", new StringBuilder("three")};
        run("method handles", i -> {
            if (i == 140_000) {
                SITE.setTarget(MethodHandles.constant(int.class, 2));
            }
            return (int) CURRENT.invokeExact() + (int) LENGTH.invokeExact(texts[i / 130_000]);
        });

        Object[] objects = {"a", 1, new int[0], null, "b", "c"};
        run("classes and copies", i -> {
            System.arraycopy(objects, i % 2, objects, 1 - i % 2, i % 5);
            objects[i % 6] = i % 4 == 0 ? shorts : texts[i % 2];
            Object some = objects[i * 7 % 6];
            return some == null ? 0 : some.getClass().getName().length() + (Comparable.class.isInstance(some) ? 9 : 0)
                    + (System.identityHashCode(shorts) == shorts.hashCode() ? 1 : 0);
        });
    }

    public static void main(String[] args) throws InterruptedException {
        Thread worker = new Thread(() -> {
            try {
                runAll();
            } catch (Throwable e) {
                e.printStackTrace(System.out);
            }
        });
        worker.start();
        worker.join();
    }
}

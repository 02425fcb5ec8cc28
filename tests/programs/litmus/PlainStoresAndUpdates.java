// A plain store that races with an atomic update falls before or after it, and never undoes a later one.
// spread
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.IntConsumer;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

public class PlainStoresAndUpdates {
    static final int ROUNDS = 60;
    static final long MARK = 1L << 40;

    static class Cell {
        long value;

        void store(long newValue) {
            value = newValue;
        }
    }

    static class Handles {
        static final VarHandle VALUE;
        static final VarHandle ELEMENTS = MethodHandles.arrayElementVarHandle(long[].class);

        static {
            try {
                VALUE = MethodHandles.lookup().findVarHandle(Cell.class, "value", long.class);
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        }

        static long takeField(Cell cell) {
            return (long) VALUE.getAndSet(cell, 0L);
        }

        static long takeElement(long[] array) {
            return (long) ELEMENTS.getAndSet(array, 0, 0L);
        }

        static void storeElement(long[] array, long value) {
            array[0] = value;
        }
    }

    static void onTwoThreads(IntConsumer body) throws InterruptedException {
        Thread[] threads = {new Thread(() -> body.accept(0)), new Thread(() -> body.accept(1))};
        for (Thread thread : threads) thread.start();
        for (Thread thread : threads) thread.join();
    }

    static void meet(CyclicBarrier barrier) {
        try {
            barrier.await();
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }

    /** One thread stores a mark while the other keeps taking the value away. The mark must be taken exactly once. */
    static void race(String name, LongConsumer store, LongSupplier take) throws InterruptedException {
        take.getAsLong();
        AtomicLong taken = new AtomicLong();
        CyclicBarrier barrier = new CyclicBarrier(2);
        onTwoThreads(self -> {
            for (int round = 0; round < ROUNDS; round++) {
                meet(barrier);
                long sum = 0;
                if (self == round % 2) {
                    store.accept(MARK);
                    sum += take.getAsLong();
                    store.accept(1);
                } else {
                    for (int turn = 0; turn < 20; turn++) sum += take.getAsLong();
                }
                meet(barrier);
                taken.addAndGet(sum + take.getAsLong());
            }
        });
        System.out.println(name + ": " + taken.get() / MARK + " marks and " + taken.get() % MARK + " ones");
    }

    /** Two threads write different bytes of the same elements. */
    static void halves(String name, MethodHandle writeHalf) throws InterruptedException {
        long[] words = new long[200];
        CyclicBarrier barrier = new CyclicBarrier(2);
        onTwoThreads(self -> {
            for (int value = 1; value <= 10; value++) {
                meet(barrier);
                try {
                    for (int i = 0; i < words.length; i++) writeHalf.invoke(words, 8L * i + 4 * self, value);
                } catch (Throwable e) {
                    throw new IllegalStateException(e);
                }
            }
        });
        System.out.println(name + ": " + Arrays.stream(words).filter(word -> word >>> 32 != (int) word).count() + " torn");
    }

    static void partialWrites() throws Throwable {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        long base = type.getField("ARRAY_LONG_BASE_OFFSET").getInt(null);
        MethodHandle plusBase = MethodHandles.insertArguments(
                lookup.findStatic(Long.class, "sum", MethodType.methodType(long.class, long.class, long.class)), 0, base);

        MethodHandle putInt = lookup.unreflect(type.getMethod("putInt", Object.class, long.class, int.class));
        halves("putInt", MethodHandles.filterArguments(putInt.bindTo(unsafe), 1, plusBase));

        MethodHandle set = lookup.unreflect(type.getMethod("setMemory", Object.class, long.class, long.class, byte.class));
        set = MethodHandles.explicitCastArguments(MethodHandles.insertArguments(set.bindTo(unsafe), 2, 4L),
                MethodType.methodType(void.class, Object.class, long.class, int.class));
        halves("setMemory", MethodHandles.filterArguments(set, 1, plusBase));

        long[] words = {0x0807060504030201L, 0x100f0e0d0c0b0a09L, 0x1817161514131211L, 0};
        type.getMethod("copyMemory", Object.class, long.class, Object.class, long.class, long.class)
                .invoke(unsafe, words, base + 1, words, base + 3, 22L);
        System.out.println("overlapping copy: " + Arrays.stream(words).mapToObj(Long::toHexString).toList());
    }

    public static void main(String[] args) throws Throwable {
        Cell cell = new Cell();
        race("field", cell::store, () -> Handles.takeField(cell));
        race("handle", value -> Handles.VALUE.set(cell, value), () -> Handles.takeField(cell));
        long[] array = new long[1];
        race("element", value -> Handles.storeElement(array, value), () -> Handles.takeElement(array));
        AtomicLong atomic = new AtomicLong();
        race("setPlain", atomic::setPlain, () -> atomic.getAndSet(0));
        AtomicLongArray atomics = new AtomicLongArray(1);
        race("array setPlain", value -> atomics.setPlain(0, value), () -> atomics.getAndSet(0, 0));
        partialWrites();
    }
}

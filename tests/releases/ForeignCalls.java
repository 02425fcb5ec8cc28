// options: --enable-preview --enable-native-access=ALL-UNNAMED
// spread
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Downcalls into the C library, and upcalls, from threads on each node. */
public class ForeignCalls {
    static final Linker LINKER = Linker.nativeLinker();
    static final StructLayout MIXED = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_LONG);
    static final StructLayout LARGE = MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG, JAVA_DOUBLE);

    static MethodHandle function(String name, FunctionDescriptor descriptor, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().find(name).orElseThrow(), descriptor, options);
    }

    static MemorySegment upcall(String name, FunctionDescriptor descriptor, Arena arena) throws Exception {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(ForeignCalls.class, name, descriptor.toMethodType()), descriptor, arena);
    }

    static MemorySegment text(Arena arena, String text) {
        return arena.allocate(text.length() + 1).copyFrom(MemorySegment.ofArray(text.getBytes(StandardCharsets.UTF_8)));
    }

    static int compare(MemorySegment one, MemorySegment other) {
        return Integer.compare(one.get(JAVA_INT, 0), other.get(JAVA_INT, 0));
    }

    static byte spread(boolean a, byte b, char c, short d, int e, long f, long g, int h, float i, double j, double k,
            double l, double m, double n, double o, double p, float q) {
        System.out.println(List.of(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q));
        return -3;
    }

    static MemorySegment combine(MemorySegment mixed, MemorySegment large) {
        MemorySegment result = MemorySegment.ofArray(new long[2]);
        result.set(JAVA_DOUBLE, 0, mixed.get(JAVA_DOUBLE, 0) + large.get(JAVA_DOUBLE, 16));
        result.set(JAVA_LONG, 8, mixed.get(JAVA_LONG, 8) * large.get(JAVA_LONG, 8));
        return result;
    }

    static MemorySegment inNativeThread(MemorySegment argument) {
        System.out.println("daemon " + Thread.currentThread().isDaemon());
        return MemorySegment.ofAddress(argument.address() + 1);
    }

    static void down(Arena arena) throws Throwable {
        MethodHandle length = function("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS));
        MemorySegment hello = text(arena, "hello");
        long sum = 0;
        for (int i = 0; i < 500; i++) sum += (long) length.invokeExact(hello);
        System.out.println(sum + " " + function("ldexpf", FunctionDescriptor.of(JAVA_FLOAT, JAVA_FLOAT, JAVA_INT)).invoke(1.5f, -2));

        MemorySegment quotient = (MemorySegment) function("ldiv", FunctionDescriptor.of(
                MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG), JAVA_LONG, JAVA_LONG)).invoke(arena, -17L, 5L);
        System.out.println(Arrays.toString(quotient.toArray(JAVA_LONG)));

        MemorySegment buffer = arena.allocate(100);
        int count = (int) function("snprintf", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_INT, JAVA_DOUBLE,
                ADDRESS, JAVA_LONG, JAVA_INT), Linker.Option.firstVariadicArg(3))
                .invoke(buffer, 100L, text(arena, "%d %.2f %s %ld %d"), -1, 2.5, hello, 1L << 40, 9);
        System.out.println(new String(buffer.asSlice(0, count).toArray(JAVA_BYTE), StandardCharsets.UTF_8));

        MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
        Object status = function("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno")).invoke(state, -1);
        System.out.println(status + " errno " + state.get(JAVA_INT, 0));
    }

    /** Java 21 cannot pass arrays. */
    static void withArrays() throws Throwable {
        if (Runtime.version().feature() < 22) return;
        var critical = (Linker.Option) Linker.Option.class.getMethod("critical", boolean.class).invoke(null, true);
        byte[] bytes = {1, 2, 3, 4, 5, 6};
        function("memmove", FunctionDescriptor.ofVoid(ADDRESS, ADDRESS, JAVA_LONG), critical)
                .invoke(MemorySegment.ofArray(bytes).asSlice(2), MemorySegment.ofArray(bytes), 3L);
        System.out.println(Arrays.toString(bytes));
    }

    static void up(Arena arena) throws Throwable {
        int[] numbers = new Random(1).ints(20, 0, 100).toArray();
        MemorySegment array = arena.allocate(4L * numbers.length, 4).copyFrom(MemorySegment.ofArray(numbers));
        AddressLayout pointer = ADDRESS.withTargetLayout(JAVA_INT);
        function("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS))
                .invoke(array, (long) numbers.length, 4L, upcall("compare", FunctionDescriptor.of(JAVA_INT, pointer, pointer), arena));
        System.out.println(Arrays.toString(array.toArray(JAVA_INT)));

        FunctionDescriptor many = FunctionDescriptor.of(JAVA_BYTE, JAVA_BOOLEAN, JAVA_BYTE, JAVA_CHAR, JAVA_SHORT, JAVA_INT,
                JAVA_LONG, JAVA_LONG, JAVA_INT, JAVA_FLOAT, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE,
                JAVA_DOUBLE, JAVA_DOUBLE, JAVA_FLOAT);
        System.out.println(LINKER.downcallHandle(upcall("spread", many, arena), many).invoke(true, (byte) -2, 'c', (short) -4,
                -5, -6L, 7L << 40, -8, 9.5f, 10.0, 11.0, 12.0, 13.0, 14.0, 15.0, 16.0, 17.5f));

        FunctionDescriptor structs = FunctionDescriptor.of(MIXED, MIXED, LARGE);
        MemorySegment result = (MemorySegment) LINKER.downcallHandle(upcall("combine", structs, arena), structs).invoke(arena,
                arena.allocate(MIXED).copyFrom(MemorySegment.ofArray(new long[] {Double.doubleToLongBits(1.5), 6})),
                arena.allocate(LARGE).copyFrom(MemorySegment.ofArray(new long[] {0, 7, Double.doubleToLongBits(2)})));
        System.out.println(result.get(JAVA_DOUBLE, 0) + " " + result.get(JAVA_LONG, 8));

        MemorySegment slot = arena.allocate(JAVA_LONG);
        function("pthread_create", FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS, JAVA_LONG))
                .invoke(slot, MemorySegment.NULL, upcall("inNativeThread", FunctionDescriptor.of(ADDRESS, ADDRESS), arena), 41L);
        function("pthread_join", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS)).invoke(slot.get(JAVA_LONG, 0), slot);
        System.out.println(slot.get(JAVA_LONG, 0));
    }

    static void all() {
        try (Arena arena = Arena.ofConfined()) {
            down(arena);
            withArrays();
            up(arena);
        } catch (Throwable e) {
            e.printStackTrace(System.out);
        }
    }

    public static void main(String[] args) throws Exception {
        all();
        for (Thread.Builder builder : List.of(Thread.ofPlatform(), Thread.ofVirtual())) builder.start(ForeignCalls::all).join();
    }
}

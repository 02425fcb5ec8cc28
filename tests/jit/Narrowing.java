// Values that are too wide for a method's result, a boolean array or a field, cold and hot. javac makes no such code,
// so the descriptors in its class file are changed.
// expect: [.nodes[].methods_compiled] | add > 0
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntFunction;
import sun.misc.Unsafe;

public class Narrowing {
    /** The second parameters only make the descriptors unique. */
    static final class Wide implements IntFunction<String> {
        short field;

        static int asBoolean(int value, boolean[] mark) {
            return value;
        }

        static int asByte(int value, float[] mark) {
            return value;
        }

        static int asChar(int value, char[] mark) {
            return value;
        }

        static int asShort(int value, short[] mark) {
            return value;
        }

        static int throughArray(byte[] array, int value) {
            array[0] = (byte) value;
            return array[0];
        }

        @Override
        public String apply(int value) {
            field = (short) value;
            return asBoolean(value, null) + " " + asByte(value, null) + " " + asChar(value, null) + " " + asShort(value, null)
                    + " " + throughArray(Narrowing.flags(), value) + " " + (int) field;
        }
    }

    static byte[] flags() {
        return new byte[1];
    }

    static boolean[] truth() {
        return new boolean[1];
    }

    @SuppressWarnings("unchecked")
    static IntFunction<String> withNarrowDescriptors() throws Exception {
        try (InputStream in = Narrowing.class.getResourceAsStream("Narrowing$Wide.class")) {
            String bytes = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1)
                    .replace("(I[Z)I", "(I[Z)Z").replace("(I[F)I", "(I[F)B").replace("(I[C)I", "(I[C)C").replace("(I[S)I", "(I[S)S")
                    .replace("([BI)I", "([ZI)I").replace("flags", "truth").replace("()[B", "()[Z").replace("\1\0\1S", "\1\0\1Z");
            Class<?> wide = MethodHandles.lookup().defineClass(bytes.getBytes(StandardCharsets.ISO_8859_1));
            return (IntFunction<String>) wide.getDeclaredConstructor().newInstance();
        }
    }

    static String throughUnsafe(Unsafe unsafe, int value) {
        byte[] bytes = {(byte) value};
        boolean[] truths = {unsafe.getBoolean(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET),
            unsafe.getBooleanVolatile(bytes, Unsafe.ARRAY_BYTE_BASE_OFFSET)};
        return truths[0] + " " + truths[1];
    }

    public static void main(String[] args) throws Exception {
        IntFunction<String> wide = withNarrowDescriptors();
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        int[] values = {0, 1, 2, 3, 16, 0x80, 0x18001, -2};
        Set<String> results = new TreeSet<>();
        for (int round = 0; round < 20; round++) {
            for (int call = 0; call < 1000; call++) {
                int value = values[call % values.length];
                results.add(value + ": " + wide.apply(value) + " " + throughUnsafe(unsafe, value));
            }
            Thread.sleep(10);
        }
        results.forEach(System.out::println);
    }
}

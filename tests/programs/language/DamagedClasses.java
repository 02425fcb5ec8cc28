// Seeded damage to a real class file gives a LinkageError or a class that still works, never a crash. The arguments,
// for longer runs, are the seed and the number of files.
import java.io.InputStream;
import java.util.Arrays;
import java.util.Random;
import java.util.function.Supplier;

public class DamagedClasses {
    /** Has no loop, so that no damage short of a changed branch can make it run for long. */
    public static final class Sample implements Supplier<Object> {
        static final long WIDE = 1L << 40;
        private final int[] numbers = {3, 1, 2};
        private double scale = 0.5;

        @Override
        public Object get() {
            Supplier<String> text = () -> "scaled " + scale;
            try {
                synchronized (numbers) {
                    scale += switch (numbers[1]) {
                        case 1, 2, 3 -> WIDE;
                        case 1000 -> numbers.length;
                        default -> -1;
                    };
                }
                return scale > 2 ? text.get() : new StringBuilder[2][3];
            } catch (ArithmeticException | ClassCastException e) {
                return e;
            }
        }
    }

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static byte[] damage(byte[] original, Random random) {
        byte[] bytes = random.nextInt(20) == 0 ? Arrays.copyOf(original, 1 + random.nextInt(original.length + 9)) : original.clone();
        for (int change = random.nextInt(3); change >= 0; change--) {
            int at = random.nextInt(bytes.length);
            bytes[at] = (byte) (random.nextBoolean() ? random.nextInt(256) : bytes[at] + random.nextInt(5) - 2);
        }
        return bytes;
    }

    /** False if the class was refused. Whatever its own code throws is its business. */
    static boolean exercise(byte[] bytes) {
        try {
            Class<?> made = new Loader().define(bytes);
            made.getDeclaredMethods();
            made.getDeclaredFields();
            made.getModifiers();
            ((Supplier<?>) made.getConstructor().newInstance()).get();
        } catch (LinkageError | SecurityException refusal) {
            return false;
        } catch (ReflectiveOperationException | RuntimeException | StackOverflowError | InternalError ownFailure) {
            ownFailure.getMessage();
        }
        return true;
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(args.length > 0 ? Long.parseLong(args[0]) : 1);
        int count = args.length > 1 ? Integer.parseInt(args[1]) : 1500;
        byte[] original;
        try (InputStream file = Sample.class.getResourceAsStream("DamagedClasses$Sample.class")) {
            original = file.readAllBytes();
        }
        System.out.println("the original is accepted: " + exercise(original));
        int accepted = 0;
        for (int round = 0; round < count; round++) {
            accepted += exercise(damage(original, random)) ? 1 : 0;
        }
        System.out.println("most are refused: " + (accepted < count / 2) + ", some accepted: " + (accepted > 0));
    }
}

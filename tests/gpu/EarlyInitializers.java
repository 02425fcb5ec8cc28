// An initialiser that is tried early for a kernel, and throws, still fails as Java says: at the first use, if any.
// offloaded: 1
import cojvm.Parallel;
import java.util.Arrays;

public class EarlyInitializers {
    static final class Squares {
        static final int[] TABLE = {0, 1, 4, 9};
    }

    static class Broken {
        static int attempts;
        static final int[] TABLE = new int[2];

        static {
            TABLE[2 + attempts++] = 1;
        }
    }

    static class BrokenBase {
        static final int[] UNUSED = new int[-1];
    }

    static final class Heir extends BrokenBase {
        static int value = 3;
    }

    static void fine(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) values[i] = Squares.TABLE[i & 3];
    }

    static void broken(int[] values, int from) {
        for (@Parallel int i = 0; i < values.length; i++) values[i] += i >= from ? Broken.TABLE[0] : 1;
    }

    static void inherited(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) values[i] += Heir.value;
    }

    public static void main(String[] args) {
        int[] values = new int[1000];
        Runnable[] loops = {() -> fine(values), () -> broken(values, 1000), () -> broken(values, 600), () -> broken(values, 5),
            () -> inherited(values), () -> inherited(values)};
        for (Runnable loop : loops) {
            try {
                loop.run();
            } catch (ExceptionInInitializerError e) {
                System.out.println(e + " from " + e.getCause());
            } catch (NoClassDefFoundError e) {
                System.out.println(e);
            }
            System.out.println(Arrays.hashCode(values));
        }
    }
}

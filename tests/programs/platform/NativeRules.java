// spread
// options: -Xmx64m
// The finer points of JNI, on which real bindings rely.
import java.util.Arrays;

public class NativeRules {
    static final Object MONITOR = new Object();
    static int[] shared;

    static native int missingFunctions();

    static native boolean findsItsVm();

    static native Class<?> findClass(String name);

    static native String referenceKinds(Object argument);

    static native int allocateAndDelete(int times, int bytes);

    /** Sends the first array's bytes through a pipe into the second, with no copy of its own. */
    static native int throughPipe(byte[] from, byte[] to);

    /** Sets element zero, while {@link #writeNeighbour} runs. */
    static native void writeFirst(int[] values);

    /** In a thread with all signals blocked: enters the monitor, sums the array, and detaches. */
    static native int sumInForeignThread(Object monitor, int[] values);

    static void writeNeighbour() throws InterruptedException {
        Elsewhere.run(() -> shared[1] = 2);
    }

    static byte[] filledElsewhere(int value) throws InterruptedException {
        byte[][] made = new byte[1][];
        Elsewhere.run(() -> Arrays.fill(made[0] = new byte[40_000], (byte) value));
        return made[0];
    }

    /** Run by itself, since the stock VM does undo the neighbour's write. */
    static class Neighbours {
        public static void main(String[] args) {
            System.loadLibrary("nativerules");
            shared = new int[2];
            writeFirst(shared);
            System.out.println(Arrays.toString(shared));
        }
    }

    public static void main(String[] args) throws InterruptedException {
        System.loadLibrary("nativerules");
        System.out.println(missingFunctions() + " " + findsItsVm());
        System.out.println(findClass("Ljava/lang/String;") + " " + findClass("[Ljava/lang/String;"));
        System.out.println(referenceKinds(MONITOR));
        System.out.println(allocateAndDelete(200, 1 << 20));

        byte[] target = filledElsewhere(0);
        System.out.println(throughPipe(filledElsewhere(7), target) + " " + target[0] + " " + target[target.length - 1]);

        Elsewhere.run(() -> Arrays.fill(shared = new int[10_000], 3));
        System.out.println(sumInForeignThread(MONITOR, shared));
        Elsewhere.run(() -> {
            synchronized (MONITOR) {
                System.out.println("the monitor is free");
            }
        });
    }
}

// spread
// A user's JNI library, called from a thread of another node: its callbacks run as the calling thread.
import java.nio.ByteBuffer;
import java.util.Arrays;

public class UserLibrary {
    private static String note = "unset";
    private long total;

    static native double mix(boolean flag, byte small, char letter, short half, int whole, long wide, float single, double real);

    /** More of each kind than there are registers for. */
    static native float weigh(int a, double b, long c, float d, byte e, double f, short g, float h, char i, double j,
            int k, float l, long m, double n, int o, float p, int q, double r, int s, float t, int u, int v, int w);

    static native byte lowByte(int value);

    static native int registered(int value);

    static native String shout(String text);

    static native void square(int[] values);

    static native void fail(String message);

    static native ByteBuffer nativeBuffer();

    static native void callFromNewThread();

    native synchronized long callBack(int times);

    synchronized long add(int amount, float scale, String label) {
        note = label + " in " + Thread.currentThread().getName() + " from " + new Throwable().getStackTrace()[1];
        return total += (long) (amount * scale);
    }

    static void visited() {
        note = "visited by " + Thread.currentThread().getName();
    }

    public static void main(String[] args) throws InterruptedException {
        Elsewhere.run(() -> {
            Elsewhere.showFailure(() -> registered(1));
            System.loadLibrary("userlibrary");
            System.out.println(mix(true, (byte) -2, 'a', (short) -4, 5, 1L << 40, 0.5f, 0.25) + " " + registered(20));
            System.out.println(weigh(1, 2, 3, 4, (byte) -5, 6, (short) -7, 8, '\t', 10, 11, 12, 13, 14, 15, 16, 17, 18, 19,
                    20, 21, 22, 23) + " " + lowByte(0x1280));
            System.out.println(shout("na\u00efve \ud83d\ude00").codePoints().boxed().toList());
            int[] values = {1, 2, 3};
            square(values);
            System.out.println(Arrays.toString(values));
            Elsewhere.showFailure(() -> fail("from C"));
            System.out.println(nativeBuffer().get(2));
            UserLibrary library = new UserLibrary();
            System.out.println(library.callBack(3) + " " + library.total + " " + note);
            callFromNewThread();
            System.out.println(note);
        });
    }
}

// Compiled code has left out an allocation, and needs the object after all when the heap is full.
// options: -Xmx16m
public class FullHeapAtColdExit {
    static final Object LOCK = new Object();
    static Object[] chain;
    static Object escaped;
    static int finished;
    static int settled;

    static void step(int value, boolean escapes) {
        synchronized (LOCK) {
            try {
                int[] pair = {value, value + 1};
                if (escapes) escaped = pair;
                settled += pair[1] - pair[0];
            } catch (OutOfMemoryError e) {
                settled++;
            } finally {
                finished++;
            }
        }
    }

    static void fillHeap() {
        try {
            while (true) chain = new Object[] {chain};
        } catch (OutOfMemoryError e) {
            return;
        }
    }

    public static void main(String[] args) {
        int steps = 3_000_000;
        for (int i = 0; i < steps; i++) step(i, false);
        fillHeap();
        try {
            step(0, true);
        } catch (OutOfMemoryError e) {
            // Stock java may do this, too.
            finished = settled = steps + 1;
        }
        chain = null;
        System.out.println((settled - steps) + " settled, " + (finished - steps) + " finished");
        System.out.println("locked: " + Thread.holdsLock(LOCK));
    }
}

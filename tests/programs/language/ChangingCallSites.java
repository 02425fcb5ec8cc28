// spread
// Threads that never synchronize see a switch point's end, and a call site's new target after syncAll.
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.SwitchPoint;
import java.nio.ByteBuffer;

public class ChangingCallSites {
    static final MutableCallSite SITE = new MutableCallSite(constant(0));
    static final MethodHandle CURRENT = SITE.dynamicInvoker();
    static final SwitchPoint POINT = new SwitchPoint();
    static final MethodHandle GUARDED = POINT.guardWithTest(constant(0), constant(1));
    /** Memory outside the heap tells the others how far the first thread has come, with no edge of the memory model. */
    static final ByteBuffer PROGRESS = ByteBuffer.allocateDirect(4);
    static final int ROUNDS = 100;

    static MethodHandle constant(int value) {
        return MethodHandles.constant(int.class, value);
    }

    static void change() throws InterruptedException {
        for (int round = 1; round <= ROUNDS; round++) {
            SITE.setTarget(constant(round));
            MutableCallSite.syncAll(new MutableCallSite[] {SITE});
            PROGRESS.put(0, (byte) round);
            Thread.sleep(4);
        }
        SwitchPoint.invalidateAll(new SwitchPoint[] {POINT});
    }

    static void watch() throws Throwable {
        int stale = 0;
        for (int announced = 0; announced < ROUNDS; Thread.yield()) {
            announced = PROGRESS.get(0);
            stale += (int) CURRENT.invokeExact() < announced ? 1 : 0;
        }
        System.out.println(stale + " stale targets");
    }

    static void spinUntilInvalid() throws Throwable {
        for (int seen = 0; seen == 0; ) {
            seen = (int) GUARDED.invokeExact();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Elsewhere.inThreads(3, id -> {
            switch (id) {
                case 0 -> change();
                case 1 -> watch();
                default -> spinUntilInvalid();
            }
        });
        System.out.println("invalidated: " + POINT.hasBeenInvalidated());
    }
}

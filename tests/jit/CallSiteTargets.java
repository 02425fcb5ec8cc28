// Compiled code builds in a call site's target, yet runs each new one at once, and gives up on a site that keeps
// changing.
// expect: [.nodes[].methods_compiled] | add > 3
import java.lang.invoke.CallSite;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.invoke.SwitchPoint;
import java.lang.invoke.VolatileCallSite;

public class CallSiteTargets {
    private static final int CALLS = 100_000;
    private static final MethodHandle SCALE = find();
    private static final CallSite MUTABLE = new MutableCallSite(times(3));
    private static final CallSite VOLATILE = new VolatileCallSite(times(5));
    private static final MethodHandle VIA_MUTABLE = MUTABLE.dynamicInvoker();
    private static final MethodHandle VIA_VOLATILE = VOLATILE.dynamicInvoker();
    private static final SwitchPoint POINT = new SwitchPoint();
    private static final MethodHandle GUARDED = POINT.guardWithTest(times(7), times(0));

    static int scale(int factor, int value) {
        return factor * value;
    }

    static MethodHandle find() {
        try {
            MethodType type = MethodType.methodType(int.class, int.class, int.class);
            return MethodHandles.lookup().findStatic(CallSiteTargets.class, "scale", type);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static MethodHandle times(int factor) {
        return MethodHandles.insertArguments(SCALE, 0, factor);
    }

    static int both(int value) throws Throwable {
        return (int) VIA_MUTABLE.invokeExact(value) ^ (int) VIA_VOLATILE.invokeExact(value);
    }

    static int changeMidway(CallSite site, int factor) throws Throwable {
        int sum = 0;
        for (int i = 0; i < CALLS; i++) {
            sum = sum * 31 + both(i);
            if (i == CALLS / 2) {
                site.setTarget(times(factor));
            }
        }
        return sum;
    }

    static void spinUntilInvalid() {
        try {
            while ((int) GUARDED.invokeExact(1) != 0) {
                continue;
            }
        } catch (Throwable e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws Throwable {
        Thread spinner = new Thread(CallSiteTargets::spinUntilInvalid);
        spinner.start();
        for (int round = 0; round < 16; round++) {
            System.out.println(changeMidway(round % 4 == 3 ? VOLATILE : MUTABLE, round));
            if (round == 3) {
                SwitchPoint.invalidateAll(new SwitchPoint[] {POINT});
                spinner.join();
                System.gc();
            }
        }
    }
}

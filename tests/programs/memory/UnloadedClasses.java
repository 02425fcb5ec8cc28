// A class dies with its loader, and not before: whatever still needs it keeps it.
// options: -Xmx128m
// expect: [.nodes[].classes_unloaded] | add > 100
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;

public class UnloadedClasses {
    public interface Job extends IntUnaryOperator {
        default Job partner(Job other) { return other; }
    }

    public static class PluginAdder implements Job, Supplier<String> {
        static final int[] TABLE = new int[1 << 20];

        @Override public int applyAsInt(int x) { return x + 1 + TABLE[x & 15]; }
        @Override public String get() { return "a constant of the plug-in"; }
    }

    public static class PluginDoubler implements Job, Runnable {
        @Override public int applyAsInt(int x) { return ((Job) this).partner(this) == this ? x * 2 : 0; }
        @Override public void run() { throw new IllegalStateException(); }
    }

    public static class PluginLinker implements Job {
        public static int negate(int x) { return -x; }

        @Override public int applyAsInt(int x) {
            try {
                MethodType type = MethodType.methodType(int.class, int.class);
                MethodHandle handle = MethodHandles.lookup().findStatic(PluginLinker.class, "negate", type);
                IntUnaryOperator lambda = y -> ("" + y + x).length() + new PluginLinker[1][y & 1].length;
                int sum = 0;
                for (int i = 0; i < 300; i++) sum += (int) handle.invokeExact(lambda.applyAsInt(i));
                return sum;
            } catch (Throwable e) {
                throw new AssertionError(e);
            }
        }
    }

    public static class Hidden { }

    static byte[] codeOf(String name) {
        try (InputStream in = UnloadedClasses.class.getResourceAsStream(name + ".class")) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static class Loader extends ClassLoader {
        Job plugin(String kind) {
            byte[] code = codeOf("UnloadedClasses$Plugin" + kind);
            try {
                return (Job) defineClass(null, code, 0, code.length).getConstructor().newInstance();
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        }
    }

    /** New threads go to other nodes. */
    static <T> T onThread(Callable<T> work) throws Exception {
        FutureTask<T> task = new FutureTask<>(work);
        Thread thread = new Thread(task);
        thread.start();
        thread.join();
        return task.get();
    }

    static boolean dies(Reference<?> reference, int tries) throws InterruptedException {
        for (int i = 0; i < tries && !reference.refersTo(null); i++) {
            System.gc();
            Thread.sleep(10L * i);
        }
        return reference.refersTo(null);
    }

    record Use(Reference<ClassLoader> loader, Object rest) { }

    static Use use(Function<Loader, Object> work) throws Exception {
        return onThread(() -> {
            Loader loader = new Loader();
            return new Use(new WeakReference<>(loader), work.apply(loader));
        });
    }

    static void expectDeath(String what, Function<Loader, Object> work) throws Exception {
        Use use = use(work);
        System.out.println(what + " gave " + use.rest() + ", and died: " + dies(use.loader(), 30));
    }

    static void expectLife(String what, Function<Loader, Object> work, Function<Object, Object> later) throws Exception {
        Use use = use(work);
        System.out.println("with " + what + " died: " + dies(use.loader(), 2) + ", " + onThread(() -> later.apply(use.rest())));
    }

    static final Job[] SHELF = new Job[1];

    static int runHot(Job job, int times) {
        int sum = 0;
        for (int i = 0; i < times; i++) {
            SHELF[0] = job;
            sum += job.applyAsInt(i & 63) + (job instanceof Runnable ? 1 : 0);
        }
        SHELF[0] = null;
        return sum;
    }

    static Object reflectOften(Job job) {
        try {
            Method method = job.getClass().getMethod("applyAsInt", int.class);
            int sum = 0;
            for (int i = 0; i < 50; i++) sum += (Integer) method.invoke(job, i);
            return sum;
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static Object thrownBy(Runnable plugin) {
        try {
            plugin.run();
            return null;
        } catch (IllegalStateException e) {
            return e;
        }
    }

    static Reference<Class<?>> hiddenClass(MethodHandles.Lookup.ClassOption... options) throws IllegalAccessException {
        byte[] code = codeOf("UnloadedClasses$Hidden");
        return new WeakReference<>(MethodHandles.lookup().defineHiddenClass(code, true, options).lookupClass());
    }

    public static void main(String[] args) throws Exception {
        expectDeath("hot code", loader -> runHot(loader.plugin("Adder"), 3_000_000));
        expectDeath("handles and lambdas", loader -> loader.plugin("Linker").applyAsInt(7));
        expectDeath("reflection", loader -> reflectOften(loader.plugin("Doubler")));
        expectDeath("a proxy",
            loader -> ((Job) Proxy.newProxyInstance(loader, new Class<?>[] {Job.class}, (p, m, a) -> 5)).applyAsInt(0));

        expectLife("an instance", loader -> loader.plugin("Doubler"), job -> ((Job) job).applyAsInt(4));
        expectLife("an empty array", loader -> Array.newInstance(loader.plugin("Doubler").getClass(), 0),
            array -> array.getClass().getName());
        expectLife("an exception", loader -> thrownBy((Runnable) loader.plugin("Doubler")),
            e -> ((Throwable) e).getStackTrace()[0].getMethodName());
        expectLife("a constant", loader -> {
            Supplier<?> plugin = (Supplier<?>) loader.plugin("Adder");
            return new Object[] {plugin, new WeakReference<>(plugin.get())};
        }, pair -> ((Supplier<?>) ((Object[]) pair)[0]).get() == ((Reference<?>) ((Object[]) pair)[1]).get());

        System.out.println("a hidden class died: " + dies(onThread(UnloadedClasses::hiddenClass), 30));
        System.out.println("a strong one died: " + dies(onThread(() -> hiddenClass(MethodHandles.Lookup.ClassOption.STRONG)), 2));

        // The tables add up to more than the heap, and new classes take the places of dead ones under hot code.
        long sum = 0;
        for (int round = 0; round < 12; round++) {
            sum += onThread(() -> {
                long part = 0;
                for (int i = 0; i < 15; i++) part += runHot(new Loader().plugin(i % 3 == 0 ? "Adder" : "Doubler"), 2000 + i);
                return part;
            });
        }
        System.out.println(sum);
    }
}

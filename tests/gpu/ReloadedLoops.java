// A class with a parallel loop is unloaded with its kernels, and the next one takes its place.
// offloaded: 1
// expect: .nodes[0].kernels_freed > 0
import cojvm.Parallel;
import java.io.InputStream;
import java.util.Arrays;
import java.util.function.IntFunction;

public class ReloadedLoops {
    public static class Plugin implements IntFunction<int[]> {
        @Override
        public int[] apply(int factor) {
            int[] products = new int[10_000];
            for (@Parallel int i = 0; i < products.length; i++) products[i] = i * factor;
            return products;
        }
    }

    static class Loader extends ClassLoader {
        int run(byte[] code, int factor) throws ReflectiveOperationException {
            Object plugin = defineClass(null, code, 0, code.length).getConstructor().newInstance();
            return Arrays.hashCode((int[]) ((IntFunction<?>) plugin).apply(factor));
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] code;
        try (InputStream in = ReloadedLoops.class.getResourceAsStream("ReloadedLoops$Plugin.class")) {
            code = in.readAllBytes();
        }
        for (int factor = 1; factor <= 5; factor++) {
            System.out.println(new Loader().run(code, factor));
            System.gc();
        }
    }
}

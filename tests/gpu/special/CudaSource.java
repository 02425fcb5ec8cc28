// cojvm.Cuda on a real GPU. No other JVM can run this, so it checks its own results.
import cojvm.Cuda;
import cojvm.Parallel;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

public class CudaSource {
    private static final String SOURCE = """
            __global__ void saxpy(float a, const float* x, float* y, int n) {
                int i = blockIdx.x * blockDim.x + threadIdx.x;
                if (i < n) y[i] += a * x[i];
            }
            template <typename T> __global__ void transpose(const T* from, T* to, int side) {
                __shared__ T tile[16][16];
                int x = blockIdx.x * 16, y = blockIdx.y * 16;
                tile[threadIdx.y][threadIdx.x] = from[(y + threadIdx.y) * side + x + threadIdx.x];
                __syncthreads();
                to[(x + threadIdx.y) * side + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
            }
            extern "C" __global__ void scalars(double* out, bool z, signed char b, unsigned short c, long long j,
                                               double d) {
                out[0] = z + b, out[1] = c, out[2] = j, out[3] = d;
            }
            __global__ void crash(int* values, long long address) { values[0] = 1; *(int*) address = 1; }
            """;

    static void check(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError(what);
        }
    }

    static void fails(Class<? extends RuntimeException> type, String words, Runnable action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            check(type.isInstance(e) && e.getMessage().contains(words), e.toString());
            return;
        }
        check(false, "no exception about " + words);
    }

    static void increment(float[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i]++;
        }
    }

    /** The two kinds of kernel and the host take turns on the same arrays. */
    static void inTurns(Cuda.Kernel saxpy, int length) {
        float[] x = new float[length];
        float[] y = new float[length];
        for (int round = 0; round < 6; round++) {
            increment(x);
            saxpy.launch((length + 255) / 256, 256, 2f, Cuda.readOnly(x), y, length);
            y[length / 3] += 100;
        }
        check(IntStream.range(0, length).allMatch(i -> y[i] == (i == length / 3 ? 642 : 42)), "saxpy of " + length);
        saxpy.launch((length + 255) / 256, 256, 2f, Cuda.readOnly(x), x, length);
        check(x[0] == 18 && x[length - 1] == 18, "one array under two names");
    }

    static void shapesAndTypes() {
        long[] from = new long[64 * 64];
        long[] to = new long[from.length];
        Arrays.setAll(from, i -> i);
        Cuda.compile(SOURCE, "transpose<long long>")
                .launch(new Cuda.Dim(4, 4, 1), new Cuda.Dim(16, 16, 1), from, to, 64);
        check(IntStream.range(0, to.length).allMatch(i -> to[i] == i % 64 * 64 + i / 64), "transpose");
        double[] out = new double[4];
        Cuda.compile(SOURCE, "scalars").launch(1, 1, out, true, (byte) -5, '\uFFFE', -1L << 40, 0.25);
        check(Arrays.equals(out, new double[] {-4, 0xFFFE, -0x1p40, 0.25}), Arrays.toString(out));
    }

    static void mistakes(Cuda.Kernel saxpy) {
        float[] x = new float[10];
        fails(IllegalArgumentException.class, "kernel.cu(1)", () -> Cuda.compile("__global__ void f() { g(); }", "f"));
        fails(IllegalArgumentException.class, "missing", () -> Cuda.compile(SOURCE, "missing"));
        fails(IllegalArgumentException.class, "takes 4 arguments, not 2", () -> saxpy.launch(1, 1, 2f, x));
        fails(IllegalArgumentException.class, "has 4 bytes, not 8", () -> saxpy.launch(1, 1, 2.0, x, x, 10));
        fails(IllegalArgumentException.class, "java.lang.String", () -> saxpy.launch(1, 1, 2f, "x", x, 10));
        fails(IllegalStateException.class, "start a kernel", () -> saxpy.launch(1, 5000, 2f, x, x, 10));
        saxpy.launch(1, 1, 2f, new float[0], new float[0], 0);
    }

    /** A bad address ends CUDA for the node, whose loops then use its cores. */
    static void crash(Cuda.Kernel saxpy) {
        int[] values = {7};
        float[] x = new float[10];
        fails(IllegalStateException.class, "illegal", () -> Cuda.compile(SOURCE, "crash").launch(1, 1, values, 8L));
        fails(IllegalStateException.class, "the GPU", () -> saxpy.launch(1, 1, 2f, x, x, 10));
        increment(x);
        check(values[0] == 7 && x[0] == 1 && x[9] == 1, "after the crash");
    }

    public static void main(String[] args) {
        Cuda.Kernel saxpy = Cuda.compile(SOURCE, "saxpy");
        inTurns(saxpy, 1000);
        CompletableFuture.runAsync(() -> inTurns(saxpy, 3_000_001), task -> new Thread(task).start()).join();
        shapesAndTypes();
        mistakes(saxpy);
        crash(saxpy);
    }
}

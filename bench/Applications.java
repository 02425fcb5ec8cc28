import cojvm.Parallel;
import cojvm.Reduce;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Supplier;

/** Programs that enter their parallel loops again and again. Each round ends by reading a result, so it has waited. */
final class Applications {
    /** A round has {@code steps} sweeps, tokens or products. Stock java would take minutes for one that checks itself. */
    record Application(int steps, boolean checksItself, Supplier<Workload> workload) {
    }

    static final Map<String, Application> ALL = new LinkedHashMap<>();

    private static final int SIDE = 8192;
    private static final int SWEEPS = 20;
    private static final int TOKENS = 8;

    static {
        ALL.put("heat-flat", new Application(SWEEPS, false, Applications::flatHeat));
        ALL.put("heat-rows", new Application(SWEEPS, false, Applications::heatInRows));
        ALL.put("jacobi", new Application(SWEEPS, false, Applications::jacobi));
        ALL.put("transformer", new Application(TOKENS, false, Applications::transformer));
        ALL.put("product", new Application(1, true, Applications::product));
    }

    private Applications() {
    }

    private static float[] plate() {
        float[] plate = new float[SIDE * SIDE];
        for (int i = 0; i < plate.length; i++) {
            plate[i] = i % 97;
        }
        return plate;
    }

    private static void sweep(float[] from, float[] to) {
        for (@Parallel int y = 1; y < SIDE - 1; y++) {
            for (@Parallel int x = 1; x < SIDE - 1; x++) {
                int at = y * SIDE + x;
                to[at] = 0.25f * (from[at - 1] + from[at + 1] + from[at - SIDE] + from[at + SIDE]);
            }
        }
    }

    private static void sweep(float[][] from, float[][] to) {
        for (@Parallel int y = 1; y < SIDE - 1; y++) {
            for (@Parallel int x = 1; x < SIDE - 1; x++) {
                to[y][x] = 0.25f * (from[y][x - 1] + from[y][x + 1] + from[y - 1][x] + from[y + 1][x]);
            }
        }
    }

    private static double sweepWithResidual(float[] from, float[] to) {
        @Reduce double residual = 0;
        for (@Parallel int y = 1; y < SIDE - 1; y++) {
            for (@Parallel int x = 1; x < SIDE - 1; x++) {
                int at = y * SIDE + x;
                float value = 0.25f * (from[at - 1] + from[at + 1] + from[at - SIDE] + from[at + SIDE]);
                float change = value - from[at];
                to[at] = value;
                residual += change * change;
            }
        }
        return Math.sqrt(residual);
    }

    static Workload flatHeat() {
        float[] a = plate();
        float[] b = plate();
        return Workload.computing(() -> {
            for (int sweep = 0; sweep < SWEEPS; sweep += 2) {
                sweep(a, b);
                sweep(b, a);
            }
            return a[a.length / 2 + 100];
        });
    }

    static Workload heatInRows() {
        float[][] a = new float[SIDE][SIDE];
        float[][] b = new float[SIDE][SIDE];
        for (int y = 0; y < SIDE; y++) {
            for (int x = 0; x < SIDE; x++) {
                a[y][x] = (y * SIDE + x) % 97;
                b[y][x] = a[y][x];
            }
        }
        return Workload.computing(() -> {
            for (int sweep = 0; sweep < SWEEPS; sweep += 2) {
                sweep(a, b);
                sweep(b, a);
            }
            return a[SIDE / 2][100];
        });
    }

    static Workload jacobi() {
        float[] a = plate();
        float[] b = plate();
        return Workload.computing(() -> {
            double residuals = 0;
            for (int sweep = 0; sweep < SWEEPS; sweep += 2) {
                residuals += sweepWithResidual(a, b) + sweepWithResidual(b, a);
            }
            return residuals;
        });
    }

    static Workload transformer() {
        Transformer model = new Transformer(2048, 8, 64);
        return Workload.computing(() -> {
            double chosen = 0;
            for (int token = 0; token < TOKENS; token++) {
                chosen += model.next();
            }
            return chosen;
        });
    }

    /** reference.cu times cuBLAS on the same matrices. */
    static Workload product() {
        int side = 4096;
        float[] a = ParallelKernels.sample(side * side);
        float[] b = ParallelKernels.sample(side * side);
        float[] product = new float[side * side];
        Workload timed = Workload.computing(() -> {
            ParallelKernels.multiply(a, b, product, side);
            return product[0];
        });
        return Workload.of(timed.run(), () -> {
            for (int at = 0; at < product.length; at += 9973) {
                float sum = 0;
                for (int k = 0; k < side; k++) {
                    sum += a[at / side * side + k] * b[k * side + at % side];
                }
                if (sum != product[at]) {
                    throw new IllegalStateException("element " + at + " is " + product[at] + ", not " + sum);
                }
            }
            return timed.result().getAsDouble();
        });
    }
}

import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Workloads with one parallel loop nest each. reference.cu has the same algorithms, data and results. */
final class ParallelKernels {
    static final Map<String, Supplier<Workload>> ALL = new LinkedHashMap<>();

    private static final int LARGE = 1 << 26;

    static {
        ALL.put("grey-1GiB", () -> grey(1 << 28, true));
        ALL.put("grey", () -> grey(LARGE, false));
        ALL.put("grey-after-gc", () -> afterCollections(grey(LARGE, false)));
        ALL.put("constant", ParallelKernels::constant);
        ALL.put("reduction", ParallelKernels::reduction);
        ALL.put("stencil", ParallelKernels::stencil);
        ALL.put("monte-carlo", ParallelKernels::monteCarlo);
        ALL.put("series", ParallelKernels::series);
        ALL.put("crypt", ParallelKernels::crypt);
        ALL.put("mandelbrot", ParallelKernels::mandelbrot);
        ALL.put("black-scholes", ParallelKernels::blackScholes);
        ALL.put("matrix-float", ParallelKernels::matrix);
        ALL.put("n-body", ParallelKernels::bodies);
        ALL.put("objects-trig", ParallelKernels::trigonometry);
        ALL.put("histogram", ParallelKernels::histogram);
        ALL.put("argmax", ParallelKernels::argmax);
        ALL.put("splittable", ParallelKernels::splittable);
        ALL.put("stream-prices", ParallelKernels::streamOfPrices);
        // Method references would need cojvm.jar at once, which stock java lacks.
        ALL.put("block-product", () -> BlockWorkloads.product());
        ALL.put("block-scan", () -> BlockWorkloads.scan());
        ALL.put("block-stencil", () -> BlockWorkloads.stencil());
    }

    private ParallelKernels() {
    }

    /** Of every 97th element. */
    static double sampledSum(int length, IntToDoubleFunction element) {
        double sum = 0;
        for (int i = 0; i < length; i += 97) {
            sum += element.applyAsDouble(i);
        }
        return sum;
    }

    static float[] sample(int length) {
        float[] values = new float[length];
        for (int i = 0; i < length; i++) {
            values[i] = i % 101 / 16f;
        }
        return values;
    }

    /** With {@code fresh}, the host writes new pixels before each round, so they have to travel both ways. */
    static Workload grey(int count, boolean fresh) {
        int[] pixels = new int[count];
        Runnable paint = () -> Arrays.setAll(pixels, i -> i * 0x9E3779B1);
        paint.run();
        return new Workload(fresh ? paint : () -> { }, () -> {
            for (@Parallel int i = 0; i < pixels.length; i++) {
                int pixel = pixels[i];
                int grey = (77 * (pixel >> 16 & 0xFF) + 150 * (pixel >> 8 & 0xFF) + 29 * (pixel & 0xFF)) >> 8;
                pixels[i] = pixel & 0xFF000000 | grey * 0x010101;
            }
        }, () -> sampledSum(count, i -> pixels[i] & 0xFF));
    }

    private static Workload afterCollections(Workload workload) {
        return new Workload(System::gc, workload.run(), workload.result());
    }

    static Workload constant() {
        int[] values = new int[LARGE];
        return Workload.of(() -> {
            for (@Parallel int i = 0; i < values.length; i++) {
                values[i] = 42;
            }
        }, () -> sampledSum(LARGE, i -> values[i]));
    }

    static Workload reduction() {
        int[] values = new int[LARGE];
        Arrays.setAll(values, i -> i % 101);
        return Workload.computing(() -> {
            @Reduce long sum = 0;
            for (@Parallel int i = 0; i < values.length; i++) {
                sum += values[i];
            }
            return sum;
        });
    }

    static Workload stencil() {
        int side = 8192;
        float[] from = sample(side * side);
        float[] to = new float[from.length];
        return Workload.of(() -> {
            for (@Parallel int y = 1; y < side - 1; y++) {
                for (@Parallel int x = 1; x < side - 1; x++) {
                    int at = y * side + x;
                    to[at] = 0.2f * (from[at] + from[at - 1] + from[at + 1] + from[at - side] + from[at + side]);
                }
            }
        }, () -> sampledSum(to.length, i -> to[i]));
    }

    static Workload monteCarlo() {
        float[] hits = new float[1 << 20];
        return Workload.of(() -> {
            for (@Parallel int i = 0; i < hits.length; i++) {
                long seed = i;
                float inside = 0;
                for (int trial = 0; trial < 250; trial++) {
                    seed = seed * 0x5DEECE66DL + 11 & (1L << 48) - 1;
                    float x = (int) (seed >>> 24) / 16_777_216f;
                    seed = seed * 0x5DEECE66DL + 11 & (1L << 48) - 1;
                    float y = (int) (seed >>> 24) / 16_777_216f;
                    inside += x * x + y * y <= 1 ? 1 : 0;
                }
                hits[i] = inside;
            }
        }, () -> sampledSum(hits.length, i -> hits[i]));
    }

    /** Fourier coefficients of (x + 1)^x on [0, 2], by the midpoint rule. */
    static Workload series() {
        double[] coefficients = new double[1 << 17];
        return Workload.of(() -> {
            for (@Parallel int n = 0; n < coefficients.length; n++) {
                double sum = 0;
                for (int step = 0; step < 200; step++) {
                    double x = (step + 0.5) / 100;
                    sum += Math.pow(x + 1, x) * Math.cos(Math.PI * n * x);
                }
                coefficients[n] = sum / 100;
            }
        }, () -> sampledSum(coefficients.length, i -> Math.abs(coefficients[i])));
    }

    /** Modulo 2^16 + 1, with zero standing for 2^16. */
    private static int multiply(int a, int b) {
        return (int) ((long) (a == 0 ? 0x10000 : a) * (b == 0 ? 0x10000 : b) % 0x10001) & 0xFFFF;
    }

    private static int wordAt(byte[] bytes, int at) {
        return (bytes[at] & 0xFF) << 8 | bytes[at + 1] & 0xFF;
    }

    private static void putWord(byte[] bytes, int at, int word) {
        bytes[at] = (byte) (word >> 8);
        bytes[at + 1] = (byte) word;
    }

    /** The IDEA block cipher, with given subkeys. */
    static Workload crypt() {
        byte[] plain = new byte[LARGE];
        byte[] cipher = new byte[LARGE];
        for (int i = 0; i < LARGE; i++) {
            plain[i] = (byte) (i * 0x9E3779B1 >>> 24);
        }
        int[] keys = new int[52];
        Arrays.setAll(keys, i -> i * 40_503 & 0xFFFF);
        return Workload.of(() -> {
            for (@Parallel int at = 0; at < plain.length; at += 8) {
                int a = wordAt(plain, at);
                int b = wordAt(plain, at + 2);
                int c = wordAt(plain, at + 4);
                int d = wordAt(plain, at + 6);
                for (int key = 0; key < 48; key += 6) {
                    a = multiply(a, keys[key]);
                    b = b + keys[key + 1] & 0xFFFF;
                    c = c + keys[key + 2] & 0xFFFF;
                    d = multiply(d, keys[key + 3]);
                    int first = multiply(a ^ c, keys[key + 4]);
                    int second = multiply(first + (b ^ d) & 0xFFFF, keys[key + 5]);
                    int sum = first + second & 0xFFFF;
                    int crossed = b ^ sum;
                    a ^= second;
                    b = c ^ second;
                    c = crossed;
                    d ^= sum;
                }
                putWord(cipher, at, multiply(a, keys[48]));
                putWord(cipher, at + 2, c + keys[49]);
                putWord(cipher, at + 4, b + keys[50]);
                putWord(cipher, at + 6, multiply(d, keys[51]));
            }
        }, () -> sampledSum(LARGE, i -> cipher[i] & 0xFF));
    }

    static Workload mandelbrot() {
        int side = 2048;
        int[] counts = new int[side * side];
        return Workload.of(() -> {
            for (@Parallel int row = 0; row < side; row++) {
                for (@Parallel int column = 0; column < side; column++) {
                    float real = 3f * column / side - 2;
                    float imaginary = 3f * row / side - 1.5f;
                    float x = 0;
                    float y = 0;
                    int count = 0;
                    for (; count < 250 && x * x + y * y <= 4; count++) {
                        float next = x * x - y * y + real;
                        y = 2 * x * y + imaginary;
                        x = next;
                    }
                    counts[row * side + column] = count;
                }
            }
        }, () -> sampledSum(counts.length, i -> counts[i]));
    }

    private static double normalDistribution(double x) {
        double k = 1 / (1 + 0.2316419 * Math.abs(x));
        double series = k * (0.31938153 + k * (-0.356563782
                + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))));
        double tail = 0.3989422804014327 * Math.exp(-x * x / 2) * series;
        return x < 0 ? tail : 1 - tail;
    }

    private static double callPrice(float input) {
        double price = 10 + 10 * input;
        double years = 1 + input;
        double spread = 0.3 * Math.sqrt(years);
        double d = (Math.log(price / 40) + 0.065 * years) / spread;
        return price * normalDistribution(d) - 40 * Math.exp(-0.02 * years) * normalDistribution(d - spread);
    }

    static Workload blackScholes() {
        float[] inputs = sample(1 << 23);
        double[] calls = new double[inputs.length];
        return Workload.of(() -> {
            for (@Parallel int i = 0; i < inputs.length; i++) {
                calls[i] = callPrice(inputs[i]);
            }
        }, () -> sampledSum(calls.length, i -> calls[i]));
    }

    /** Without any mark, so stock java uses all its cores too. */
    static Workload streamOfPrices() {
        float[] inputs = sample(1 << 23);
        double[] calls = new double[inputs.length];
        return Workload.of(() -> IntStream.range(0, inputs.length).parallel().forEach(i -> calls[i] = callPrice(inputs[i])),
                () -> sampledSum(calls.length, i -> calls[i]));
    }

    static Workload histogram() {
        int[] pixels = new int[LARGE];
        Arrays.setAll(pixels, i -> i * 0x9E3779B1);
        return Workload.computing(() -> {
            int[] counts = new int[256];
            for (@Parallel int i = 0; i < pixels.length; i++) {
                counts[pixels[i] >>> 24]++;
            }
            return sampledSum(counts.length, i -> counts[i]);
        });
    }

    static Workload argmax() {
        float[] values = new float[LARGE];
        for (int i = 0; i < LARGE; i++) {
            values[i] = i * 0x9E3779B1 >>> 8;
        }
        return Workload.computing(() -> {
            float best = Float.NEGATIVE_INFINITY;
            int place = -1;
            for (@Parallel int i = 0; i < values.length; i++) {
                if (values[i] > best) {
                    best = values[i];
                    place = i;
                }
            }
            return place;
        });
    }

    static Workload splittable() {
        return Workload.computing(() -> {
            long inside = 0;
            for (@Parallel int i = 0; i < LARGE; i++) {
                SplittableRandom random = new SplittableRandom(i);
                double x = random.nextDouble();
                double y = random.nextDouble();
                inside += x * x + y * y <= 1 ? 1 : 0;
            }
            return inside;
        });
    }

    static void multiply(float[] a, float[] b, float[] product, int side) {
        for (@Parallel int row = 0; row < side; row++) {
            for (@Parallel int column = 0; column < side; column++) {
                float sum = 0;
                for (int k = 0; k < side; k++) {
                    sum += a[row * side + k] * b[k * side + column];
                }
                product[row * side + column] = sum;
            }
        }
    }

    static Workload matrix() {
        int side = 1024;
        float[] a = sample(side * side);
        float[] b = sample(side * side);
        float[] product = new float[side * side];
        return Workload.of(() -> multiply(a, b, product, side), () -> sampledSum(product.length, i -> product[i]));
    }

    private static final class Body {
        private final float x;
        private final float y;
        private float pull;

        Body(int number) {
            x = number % 101;
            y = number % 103;
        }
    }

    static Workload bodies() {
        Body[] bodies = new Body[16_384];
        Arrays.setAll(bodies, Body::new);
        return Workload.of(() -> {
            for (@Parallel int i = 0; i < bodies.length; i++) {
                Body self = bodies[i];
                float pull = 0;
                for (Body other : bodies) {
                    float dx = other.x - self.x;
                    float dy = other.y - self.y;
                    float squared = dx * dx + dy * dy + 0.01f;
                    pull += dx / (squared * (float) Math.sqrt(squared));
                }
                self.pull = pull;
            }
        }, () -> sampledSum(bodies.length, i -> Math.abs(bodies[i].pull)));
    }

    private static final class Angle {
        private final double radians;
        private double one;

        Angle(int number) {
            radians = number;
        }
    }

    static Workload trigonometry() {
        Angle[] angles = new Angle[1_500_000];
        Arrays.setAll(angles, Angle::new);
        return Workload.of(() -> {
            for (@Parallel int i = 0; i < angles.length; i++) {
                double sine = Math.sin(angles[i].radians);
                double cosine = Math.cos(angles[i].radians);
                angles[i].one = sine * sine + cosine * cosine;
            }
        }, () -> sampledSum(angles.length, i -> angles[i].one));
    }
}

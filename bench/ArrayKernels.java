import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Supplier;

/** Single-threaded loops over primitive arrays. */
final class ArrayKernels {
    static final Map<String, Supplier<Workload>> ALL = new TreeMap<>(Map.of(
            "sor", () -> Workload.computing(ArrayKernels::relax),
            "sieve", () -> Workload.computing(ArrayKernels::countPrimes),
            "fft", () -> Workload.computing(ArrayKernels::transform),
            "lu", () -> Workload.computing(ArrayKernels::factor),
            "sort", () -> Workload.computing(ArrayKernels::sort),
            "edit-distance", () -> Workload.computing(ArrayKernels::editDistance)));

    private ArrayKernels() {
    }

    private static double[][] randomMatrix(int size) {
        SplittableRandom random = new SplittableRandom(size);
        double[][] matrix = new double[size][size];
        for (double[] row : matrix) {
            for (int i = 0; i < size; i++) {
                row[i] = random.nextDouble();
            }
        }
        return matrix;
    }

    static double relax() {
        double[][] grid = randomMatrix(500);
        for (int sweep = 0; sweep < 100; sweep++) {
            for (int y = 1; y < grid.length - 1; y++) {
                double[] row = grid[y];
                for (int x = 1 + (y + sweep) % 2; x < row.length - 1; x += 2) {
                    row[x] = 0.3125 * (grid[y - 1][x] + grid[y + 1][x] + row[x - 1] + row[x + 1]) - 0.25 * row[x];
                }
            }
        }
        return grid[250][250];
    }

    static double countPrimes() {
        boolean[] composite = new boolean[10_000_000];
        int count = 0;
        for (int n = 2; n < composite.length; n++) {
            if (!composite[n]) {
                count++;
                for (int multiple = 2 * n; multiple < composite.length; multiple += n) {
                    composite[multiple] = true;
                }
            }
        }
        return count;
    }

    static double transform() {
        int size = 1 << 19;
        double[] real = new double[size];
        double[] imaginary = new double[size];
        for (int i = 0; i < size; i++) {
            real[Integer.reverse(i) >>> 13] = i % 101;
        }
        for (int half = 1; half < size; half *= 2) {
            double turnReal = StrictMath.cos(Math.PI / half);
            double turnImaginary = -StrictMath.sin(Math.PI / half);
            for (int start = 0; start < size; start += 2 * half) {
                double c = 1;
                double s = 0;
                for (int i = start; i < start + half; i++) {
                    double x = c * real[i + half] - s * imaginary[i + half];
                    double y = c * imaginary[i + half] + s * real[i + half];
                    real[i + half] = real[i] - x;
                    imaginary[i + half] = imaginary[i] - y;
                    real[i] += x;
                    imaginary[i] += y;
                    double next = c * turnReal - s * turnImaginary;
                    s = c * turnImaginary + s * turnReal;
                    c = next;
                }
            }
        }
        return real[5191] + imaginary[5191];
    }

    static double factor() {
        double[][] matrix = randomMatrix(600);
        for (int column = 0; column < matrix.length; column++) {
            int best = column;
            for (int row = column + 1; row < matrix.length; row++) {
                if (Math.abs(matrix[row][column]) > Math.abs(matrix[best][column])) {
                    best = row;
                }
            }
            double[] pivot = matrix[best];
            matrix[best] = matrix[column];
            matrix[column] = pivot;
            for (int row = column + 1; row < matrix.length; row++) {
                double[] below = matrix[row];
                double scale = below[column] /= pivot[column];
                for (int i = column + 1; i < below.length; i++) {
                    below[i] -= scale * pivot[i];
                }
            }
        }
        return matrix[599][599];
    }

    static double sort() {
        SplittableRandom random = new SplittableRandom(1);
        int[] keys = new int[600_000];
        for (int i = 0; i < keys.length; i++) {
            keys[i] = random.nextInt();
        }
        Arrays.sort(keys);
        return Arrays.hashCode(keys);
    }

    static double editDistance() {
        byte[] first = new byte[4000];
        byte[] second = new byte[4000];
        for (int i = 0; i < first.length; i++) {
            first[i] = (byte) (i * i % 7);
            second[i] = (byte) (i * i * i % 5);
        }
        int[] previous = new int[second.length + 1];
        int[] current = new int[second.length + 1];
        Arrays.setAll(previous, j -> j);
        for (int i = 1; i <= first.length; i++) {
            current[0] = i;
            for (int j = 1; j <= second.length; j++) {
                int replace = previous[j - 1] + (first[i - 1] == second[j - 1] ? 0 : 1);
                current[j] = Math.min(replace, Math.min(previous[j], current[j - 1]) + 1);
            }
            int[] done = current;
            current = previous;
            previous = done;
        }
        return previous[second.length];
    }
}

// Inner loops whose operands go through shared memory keep Java's order of additions, at every edge of a tile.
// offloaded: 8
// expect: $backend == "host" or (.nodes | length) > 1 or .nodes[0].gpu_tiled_launches >= 12
import cojvm.Parallel;
import java.util.Arrays;
import java.util.Random;

public class Tiles {
    private static final Random RANDOM = new Random(3);

    static float[] floats(int length) {
        float[] values = new float[length];
        for (int i = 0; i < length; i++) {
            values[i] = (float) RANDOM.nextGaussian();
        }
        return values;
    }

    static double[][] doubles(int rows, int columns) {
        double[][] values = new double[rows][];
        Arrays.setAll(values, row -> RANDOM.doubles(columns).toArray());
        return values;
    }

    static int product(float[] a, float[] b, int rows, int depth, int columns) {
        float[] c = new float[rows * columns];
        for (@Parallel int row = 0; row < rows; row++) {
            for (@Parallel int column = 0; column < columns; column++) {
                float sum = 0;
                for (int k = 0; k < depth; k++) {
                    sum += a[row * depth + k] * b[k * columns + column];
                }
                c[row * columns + column] = sum;
            }
        }
        return Arrays.hashCode(c);
    }

    static void addProduct(double[][] a, double[][] b, double[][] c, int columns) {
        for (@Parallel int row = 0; row < c.length; row++) {
            for (@Parallel int column = 0; column < columns; column++) {
                for (int k = 0; k < b.length; k++) {
                    c[row][column] += a[row][k] * b[k][column];
                }
            }
        }
    }

    static int matrixTimesVector(float[] matrix, float[] x, int rows) {
        float[] y = new float[rows];
        for (@Parallel int row = 0; row < rows; row++) {
            float sum = row;
            for (int k = 0; k < x.length; k++) {
                sum += matrix[row * x.length + k] * x[k];
            }
            y[row] = Math.max(sum, 0);
        }
        return Arrays.hashCode(y);
    }

    static void clearedFirst(double[][] matrix, double[] x, double[] y, int from) {
        for (@Parallel int row = 0; row < matrix.length; row++) {
            y[row] = 0;
            for (int k = from; k < x.length; k++) {
                y[row] += matrix[row][k - from] * x[k];
            }
        }
    }

    /** Two variables, a counter that runs backwards, and narrow elements. */
    static int nearest(byte[] points, short[] centre, int count) {
        int[] results = new int[count];
        for (@Parallel int point = 0; point < count; point++) {
            int hash = 1;
            int least = Integer.MAX_VALUE;
            for (int k = centre.length - 1; k >= 0; k--) {
                int distance = points[point * centre.length + k] - centre[k];
                hash = hash * 31 + distance;
                least = Math.min(least, distance);
            }
            results[point] = hash ^ least;
        }
        return Arrays.hashCode(results);
    }

    static int batched(float[] queries, float[] keys, int heads, int length, int depth) {
        float[] scores = new float[heads * length * length];
        for (@Parallel int head = 0; head < heads; head++) {
            for (@Parallel int query = 0; query < length; query++) {
                for (@Parallel int key = 0; key < length; key++) {
                    float dot = 0;
                    for (int k = 0; k < depth; k++) {
                        dot += queries[(head * length + query) * depth + k] * keys[(head * length + key) * depth + k];
                    }
                    scores[(head * length + query) * length + key] = dot / 3;
                }
            }
        }
        return Arrays.hashCode(scores);
    }

    static void divided(int[] table, int[] results, int width, int zeroAt) {
        for (@Parallel int row = 0; row < results.length; row++) {
            int sum = 0;
            for (int k = 0; k < width; k++) {
                sum += table[row * width + k];
            }
            results[row] = sum / (row - zeroAt);
        }
    }

    static void rowSums(double[][] rows, double[] sums, int width) {
        for (@Parallel int row = 0; row < rows.length; row++) {
            double sum = 0;
            for (int k = 0; k < width; k++) {
                sum += rows[row][k];
            }
            sums[row] = sum;
        }
    }

    static void show(Runnable loop) {
        try {
            loop.run();
        } catch (RuntimeException e) {
            System.out.println(e + " " + e.getStackTrace()[0]);
        }
    }

    public static void main(String[] args) {
        for (int[] shape : new int[][] {{371, 37, 359}, {384, 16, 384}, {17, 300, 19}, {33, 0, 40}, {40, 13, 3}}) {
            System.out.println(product(floats(shape[0] * shape[1]), floats(shape[1] * shape[2]), shape[0], shape[1], shape[2]));
        }
        double[][] c = doubles(365, 363);
        addProduct(doubles(365, 18), doubles(18, 363), c, 363);
        System.out.println(Arrays.deepHashCode(c));
        for (int[] shape : new int[][] {{100, 777}, {16, 256}, {301, 50}, {1000, 13}}) {
            System.out.println(matrixTimesVector(floats(shape[0] * shape[1]), floats(shape[1]), shape[0]));
        }
        double[] x = RANDOM.doubles(300).toArray();
        double[] y = new double[90];
        clearedFirst(doubles(90, 300), x, y, 0);
        clearedFirst(doubles(90, 210), x, x, 90);
        System.out.println(Arrays.hashCode(x) + " " + Arrays.hashCode(y));

        byte[] points = new byte[500 * 70];
        RANDOM.nextBytes(points);
        short[] centre = new short[70];
        centre[9] = 300;
        System.out.println(nearest(points, centre, 500));
        System.out.println(batched(floats(3 * 211 * 20), floats(3 * 211 * 20), 3, 211, 20));
        System.out.println(batched(floats(5 * 30 * 64), floats(5 * 30 * 64), 5, 30, 64));

        int[] results = new int[200];
        show(() -> divided(RANDOM.ints(200 * 60).toArray(), results, 60, 150));
        System.out.println(Arrays.hashCode(Arrays.copyOf(results, 150)));
        double[][] rows = doubles(90, 64);
        show(() -> rowSums(rows, y, 64));
        System.out.println(Arrays.hashCode(y));
        rows[80] = new double[63];
        show(() -> rowSums(rows, y, 64));
        rows[70] = null;
        show(() -> rowSums(rows, y, 64));
    }
}

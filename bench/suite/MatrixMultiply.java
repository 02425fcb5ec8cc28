import java.util.Arrays;

/** The product of two square matrices, with a band of rows for each thread. */
final class MatrixMultiply extends Program {
    private final int size;
    private final double[][] a;
    private final double[][] b;
    private final double[][] product;

    MatrixMultiply(int threads, int size) {
        super(threads);
        this.size = size;
        a = sample(3);
        b = sample(7);
        product = new double[size][size];
    }

    /** Eighths, so that all sums are exact. */
    private double[][] sample(int seed) {
        double[][] matrix = new double[size][size];
        for (int row = 0; row < size; row++) {
            int start = row * seed;
            Arrays.setAll(matrix[row], column -> (start + column) % 17 / 8.0);
        }
        return matrix;
    }

    @Override
    void work(int thread) {
        for (int i = shareStart(thread, size); i < shareStart(thread + 1, size); i++) {
            Arrays.fill(product[i], 0);
            for (int k = 0; k < size; k++) {
                double factor = a[i][k];
                double[] from = b[k];
                double[] to = product[i];
                for (int j = 0; j < size; j++) {
                    to[j] += factor * from[j];
                }
            }
        }
    }

    private static double[] times(double[][] matrix, double[] vector) {
        double[] result = new double[vector.length];
        for (int row = 0; row < vector.length; row++) {
            for (int column = 0; column < vector.length; column++) {
                result[row] += matrix[row][column] * vector[column];
            }
        }
        return result;
    }

    @Override
    double verify() {
        double[] probe = new double[size];
        Arrays.setAll(probe, i -> i % 13 + 1);
        double[] image = times(product, probe);
        require(Arrays.equals(image, times(a, times(b, probe))), "(A B) x differs from A (B x)");
        return Arrays.stream(image).sum();
    }
}

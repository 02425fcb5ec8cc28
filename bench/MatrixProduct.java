import java.util.Arrays;

/** A 1000 x 1000 product, with a band of rows for each thread. */
final class MatrixProduct {
    private static final int SIZE = 1000;

    private final double[][] a = sample(3);
    private final double[][] b = sample(7);
    private final double[][] product = new double[SIZE][SIZE];

    static Workload workload(int threads) {
        MatrixProduct matrices = new MatrixProduct();
        return Workload.of(() -> matrices.multiply(threads),
                () -> Arrays.stream(matrices.product).flatMapToDouble(Arrays::stream).sum());
    }

    private static double[][] sample(int seed) {
        double[][] matrix = new double[SIZE][SIZE];
        for (int row = 0; row < SIZE; row++) {
            int start = row * seed;
            Arrays.setAll(matrix[row], column -> (start + column) % 17 / 8.0);
        }
        return matrix;
    }

    private void multiplyRows(int first, int end) {
        for (int i = first; i < end; i++) {
            Arrays.fill(product[i], 0);
            for (int k = 0; k < SIZE; k++) {
                double factor = a[i][k];
                double[] from = b[k];
                double[] to = product[i];
                for (int j = 0; j < SIZE; j++) {
                    to[j] += factor * from[j];
                }
            }
        }
    }

    private void multiply(int threadCount) {
        Thread[] threads = new Thread[threadCount];
        for (int t = 0; t < threadCount; t++) {
            int band = t;
            threads[t] = new Thread(() -> multiplyRows(SIZE * band / threadCount, SIZE * (band + 1) / threadCount));
            threads[t].start();
        }
        try {
            for (Thread thread : threads) {
                thread.join();
            }
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }
}

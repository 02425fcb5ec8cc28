import java.util.Arrays;

/** Successive over-relaxation on a square grid, coloured like a chess board, with a band of rows for each thread. */
final class RedBlackSor extends Program {
    private static final int SWEEPS = 150;
    private static final double OMEGA = 1.25;

    private final double[][] grid;

    RedBlackSor(int threads, int size) {
        super(threads);
        grid = new double[size][size];
    }

    private static void fill(double[][] cells) {
        for (int y = 0; y < cells.length; y++) {
            for (int x = 0; x < cells.length; x++) {
                cells[y][x] = (y * 31 + x * 17) % 101 + 1;
            }
        }
    }

    @Override
    void initialize() {
        fill(grid);
    }

    @Override
    void work(int thread) {
        for (int sweep = 0; sweep < SWEEPS; sweep++) {
            relax(grid, 1 + shareStart(thread, grid.length - 2), 1 + shareStart(thread + 1, grid.length - 2), sweep);
            barrier();
        }
    }

    private static void relax(double[][] cells, int first, int end, int sweep) {
        for (int y = first; y < end; y++) {
            double[] above = cells[y - 1];
            double[] row = cells[y];
            double[] below = cells[y + 1];
            for (int x = 1 + (y + sweep) % 2; x < row.length - 1; x += 2) {
                row[x] = OMEGA / 4 * (above[x] + below[x] + row[x - 1] + row[x + 1]) + (1 - OMEGA) * row[x];
            }
        }
    }

    @Override
    double verify() {
        double[][] alone = new double[grid.length][grid.length];
        fill(alone);
        for (int sweep = 0; sweep < SWEEPS; sweep++) {
            relax(alone, 1, alone.length - 1, sweep);
        }
        require(Arrays.deepEquals(grid, alone), "the grid differs from one thread's");
        return grid[grid.length / 2][grid.length / 2];
    }
}

import java.util.Arrays;

/** LU factorisation without pivoting. Each block is one array, and the blocks are dealt out over a grid of threads. */
final class BlockedLu extends Program {
    private static final int BLOCK = 32;

    private final int count;
    private final double[][][] blocks;
    private final int gridRows;

    BlockedLu(int threads, int size) {
        super(threads);
        if (size % BLOCK != 0) {
            throw new IllegalArgumentException("the size must be a multiple of " + BLOCK);
        }
        count = size / BLOCK;
        blocks = new double[count][count][BLOCK * BLOCK];
        int rows = (int) Math.sqrt(threads);
        while (threads % rows != 0) {
            rows--;
        }
        gridRows = rows;
    }

    /** The heavy diagonal makes pivoting needless. */
    private double original(int row, int column) {
        return (row * 31 + column * 17) % 101 / 101.0 + (row == column ? count * BLOCK : 0);
    }

    @Override
    void initialize() {
        for (int row = 0; row < count * BLOCK; row++) {
            for (int column = 0; column < count * BLOCK; column++) {
                blocks[row / BLOCK][column / BLOCK][row % BLOCK * BLOCK + column % BLOCK] = original(row, column);
            }
        }
    }

    private int owner(int row, int column) {
        return row % gridRows + column % (threads / gridRows) * gridRows;
    }

    @Override
    void work(int thread) {
        for (int k = 0; k < count; k++) {
            double[] diagonal = blocks[k][k];
            if (owner(k, k) == thread) {
                factor(diagonal);
            }
            barrier();
            for (int other = k + 1; other < count; other++) {
                if (owner(other, k) == thread) {
                    divideByUpper(blocks[other][k], diagonal);
                }
                if (owner(k, other) == thread) {
                    divideByLower(blocks[k][other], diagonal);
                }
            }
            barrier();
            for (int row = k + 1; row < count; row++) {
                for (int column = k + 1; column < count; column++) {
                    if (owner(row, column) == thread) {
                        subtractProduct(blocks[row][column], blocks[row][k], blocks[k][column]);
                    }
                }
            }
        }
    }

    /** From column {@code first} on, takes a multiple of one block's row from another's. */
    private static void subtractRow(double[] to, int toRow, double[] from, int fromRow, double factor, int first) {
        for (int j = first; j < BLOCK; j++) {
            to[toRow * BLOCK + j] -= factor * from[fromRow * BLOCK + j];
        }
    }

    private static void factor(double[] block) {
        for (int k = 0; k < BLOCK; k++) {
            for (int i = k + 1; i < BLOCK; i++) {
                block[i * BLOCK + k] /= block[k * BLOCK + k];
                subtractRow(block, i, block, k, block[i * BLOCK + k], k + 1);
            }
        }
    }

    private static void divideByUpper(double[] block, double[] diagonal) {
        for (int i = 0; i < BLOCK; i++) {
            for (int k = 0; k < BLOCK; k++) {
                block[i * BLOCK + k] /= diagonal[k * BLOCK + k];
                subtractRow(block, i, diagonal, k, block[i * BLOCK + k], k + 1);
            }
        }
    }

    private static void divideByLower(double[] block, double[] diagonal) {
        for (int i = 1; i < BLOCK; i++) {
            for (int k = 0; k < i; k++) {
                subtractRow(block, i, block, k, diagonal[i * BLOCK + k], 0);
            }
        }
    }

    private static void subtractProduct(double[] block, double[] left, double[] above) {
        for (int i = 0; i < BLOCK; i++) {
            for (int k = 0; k < BLOCK; k++) {
                subtractRow(block, i, above, k, left[i * BLOCK + k], 0);
            }
        }
    }

    private double at(int row, int column) {
        return blocks[row / BLOCK][column / BLOCK][row % BLOCK * BLOCK + column % BLOCK];
    }

    /** L (U x) must be A x, for an x of ones. */
    @Override
    double verify() {
        int size = count * BLOCK;
        double[] upper = new double[size];
        for (int row = 0; row < size; row++) {
            double expected = 0;
            double found = 0;
            for (int column = 0; column < size; column++) {
                expected += original(row, column);
                if (column < row) {
                    found += at(row, column) * upper[column];
                } else {
                    upper[row] += at(row, column);
                }
            }
            require(Math.abs(found + upper[row] - expected) < 1e-10 * expected, "row " + row + " of L U");
        }
        return Arrays.stream(upper).sum();
    }
}

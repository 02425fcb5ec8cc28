/**
 * The Fourier transform of n complex points, seen as a square matrix: transpose, transform the rows, multiply by roots
 * of unity, transpose, transform the rows, transpose. Each thread writes only its own band of rows.
 */
final class SixStepFft extends Program {
    private static final int TILE = 16;

    private final int side;
    private final double[] data;
    private final double[] result;
    private final double[] rowRoots;
    private final double[] twiddles;

    SixStepFft(int threads, int points) {
        super(threads);
        side = (int) Math.sqrt(points);
        if (side * side != points || Integer.bitCount(side) != 1) {
            throw new IllegalArgumentException("the size must be a power of 4");
        }
        data = new double[2 * points];
        result = new double[2 * points];
        rowRoots = roots(side, side);
        double[] fineRoots = roots(side, points);
        twiddles = new double[2 * points];
        for (int point = 0; point < points; point++) {
            int exponent = point / side * (point % side);
            int coarse = 2 * (exponent / side);
            int fine = 2 * (exponent % side);
            twiddles[2 * point] = rowRoots[coarse] * fineRoots[fine] - rowRoots[coarse + 1] * fineRoots[fine + 1];
            twiddles[2 * point + 1] = rowRoots[coarse] * fineRoots[fine + 1] + rowRoots[coarse + 1] * fineRoots[fine];
        }
    }

    private static double[] roots(int count, int order) {
        double[] roots = new double[2 * count];
        for (int k = 0; k < count; k++) {
            roots[2 * k] = StrictMath.cos(2 * Math.PI * k / order);
            roots[2 * k + 1] = -StrictMath.sin(2 * Math.PI * k / order);
        }
        return roots;
    }

    private static double input(int index) {
        return index * 7919L % 1009 / 1009.0 - 0.5;
    }

    @Override
    void initialize() {
        for (int i = 0; i < data.length; i++) {
            data[i] = input(i);
        }
    }

    @Override
    void work(int thread) {
        int first = shareStart(thread, side);
        int end = shareStart(thread + 1, side);
        transpose(data, result, first, end);
        for (int row = first; row < end; row++) {
            transformRow(result, 2 * row * side);
            twiddleRow(result, 2 * row * side);
        }
        barrier();
        transpose(result, data, first, end);
        for (int row = first; row < end; row++) {
            transformRow(data, 2 * row * side);
        }
        barrier();
        transpose(data, result, first, end);
    }

    /** Starts with its own band of the source, so that the threads do not all read from the same one at once. */
    private void transpose(double[] from, double[] to, int first, int end) {
        for (int done = 0; done < side; done += TILE) {
            int column = (first / TILE * TILE + done) % side;
            for (int row = first; row < end; row += TILE) {
                transposeTile(from, to, row, Math.min(row + TILE, end), column, Math.min(column + TILE, side));
            }
        }
    }

    private void transposeTile(double[] from, double[] to, int firstRow, int endRow, int firstColumn, int endColumn) {
        for (int row = firstRow; row < endRow; row++) {
            for (int column = firstColumn; column < endColumn; column++) {
                to[2 * (row * side + column)] = from[2 * (column * side + row)];
                to[2 * (row * side + column) + 1] = from[2 * (column * side + row) + 1];
            }
        }
    }

    private void transformRow(double[] x, int start) {
        for (int i = 1; i < side; i++) {
            int j = Integer.reverse(i) >>> Integer.numberOfLeadingZeros(side) + 1;
            for (int part = 0; j > i && part < 2; part++) {
                double kept = x[start + 2 * i + part];
                x[start + 2 * i + part] = x[start + 2 * j + part];
                x[start + 2 * j + part] = kept;
            }
        }
        for (int half = 1; half < side; half *= 2) {
            int step = side / half;
            for (int group = start; group < start + 2 * side; group += 4 * half) {
                for (int k = 0; k < half; k++) {
                    int low = group + 2 * k;
                    int high = low + 2 * half;
                    double real = rowRoots[k * step] * x[high] - rowRoots[k * step + 1] * x[high + 1];
                    double imaginary = rowRoots[k * step] * x[high + 1] + rowRoots[k * step + 1] * x[high];
                    x[high] = x[low] - real;
                    x[high + 1] = x[low + 1] - imaginary;
                    x[low] += real;
                    x[low + 1] += imaginary;
                }
            }
        }
    }

    private void twiddleRow(double[] x, int start) {
        for (int i = start; i < start + 2 * side; i += 2) {
            double real = x[i] * twiddles[i] - x[i + 1] * twiddles[i + 1];
            x[i + 1] = x[i] * twiddles[i + 1] + x[i + 1] * twiddles[i];
            x[i] = real;
        }
    }

    /** One frequency by the definition, and all of them by Parseval's theorem. */
    @Override
    double verify() {
        int points = side * side;
        int frequency = points / 3;
        double real = 0;
        double energyIn = 0;
        double energyOut = 0;
        for (int point = 0; point < points; point++) {
            double angle = 2 * Math.PI * ((long) point * frequency % points) / points;
            real += input(2 * point) * Math.cos(angle) + input(2 * point + 1) * Math.sin(angle);
        }
        for (int i = 0; i < result.length; i++) {
            energyIn += input(i) * input(i);
            energyOut += result[i] * result[i] / points;
        }
        require(Math.abs(real - result[2 * frequency]) < 1e-6, "frequency " + frequency);
        require(Math.abs(energyOut / energyIn - 1) < 1e-9, "the total energy");
        return result[2];
    }
}

// Parallel streams become kernels only where their elements are provably independent.
// expect: [.regions[] | select(.name | contains(".apart:")) | .backend] | length == 6 and all(. == $backend)
// expect: [.regions[] | select(.name | contains(".unproved:")) | .backend] | length == 4 and all(. == "sequential")
import java.util.Arrays;
import java.util.stream.IntStream;

public class ParallelStreams {
    private static final int N = 20_000;

    static IntStream all() {
        return IntStream.range(0, N).parallel();
    }

    static void apart(double[] x, int[][] rows) {
        Arrays.parallelSetAll(x, i -> i * 0.1);
        all().forEach(i -> x[i] += Math.sqrt(x[i]));
        IntStream.range(0, rows.length).parallel().forEach(y -> Arrays.fill(rows[y], y));
        System.out.println(all().map(i -> i * i).map(i -> i * 31).sum());
        System.out.println(IntStream.rangeClosed(-7, N).parallel().asLongStream().map(i -> i << 33).sum());
        System.out.printf("%.13e%n", all().mapToDouble(i -> x[i]).map(v -> 1 / (1 + v)).sum());
    }

    /** Each of these has only one outcome on any JVM, but its code does not show that. */
    static void unproved(int[] out, int[] order, int[][] twice, String[] names) {
        all().forEach(i -> out[order[i]] = i);
        all().forEach(i -> out[i / 2] = 5);
        IntStream.range(0, twice.length).parallel().forEach(y -> Arrays.fill(twice[y], 9));
        all().forEach(i -> names[i] = "n" + i);
    }

    public static void main(String[] args) {
        double[] x = new double[N];
        int[][] rows = new int[300][50];
        apart(x, rows);
        int[] out = new int[N];
        String[] names = new String[N];
        int[][] twice = rows.clone();
        twice[7] = twice[8];
        unproved(out, all().map(i -> N - 1 - i).toArray(), twice, names);
        System.out.println(Arrays.hashCode(x) + " " + Arrays.deepHashCode(rows) + " " + Arrays.hashCode(out) + " " + Arrays.hashCode(names));
        System.out.println(all().filter(i -> i % 3 == 0).sum());

        IntStream used = all();
        used.sum();
        try {
            used.sum();
        } catch (IllegalStateException e) {
            System.out.println(e);
        }
    }
}

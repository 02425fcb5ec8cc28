// Prints bits that Java leaves open: first of sums and products, and then of Math's functions. See same-numbers.sh.
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;
import java.util.Random;

public class FixedOrder {
    static String line(double[] values, int length) {
        @Reduce float sum = 0;
        @Reduce double product = 1;
        for (@Parallel int i = 0; i < length; i++) {
            sum += (float) values[i];
            product *= 1 + values[i] / length;
        }
        return near(sum, values, length) + " " + product;
    }

    static String box(double[] values, int depth, int height, int width) {
        @Reduce double sum = 0;
        for (@Parallel int z = 0; z < depth; z++) {
            for (@Parallel int y = 0; y < height; y++) {
                for (@Parallel int x = 0; x < width; x++) {
                    sum += values[(z * height + y) * width + x];
                }
            }
        }
        return near(sum, values, depth * height * width);
    }

    static String near(double sum, double[] values, int length) {
        double inOrder = Arrays.stream(values, 0, length).sum();
        if (!(Math.abs(sum - inOrder) <= 1e-5 * inOrder)) {
            throw new AssertionError(sum + " is not " + inOrder);
        }
        return Double.toHexString(sum);
    }

    static int functions(double[] values) {
        double[] results = new double[20_000];
        for (@Parallel int i = 0; i < results.length; i++) {
            results[i] = Math.sin(values[i] * 100) + Math.exp(values[i]) + Math.log(values[i]) + Math.pow(values[i], 1.7);
        }
        return Arrays.hashCode(results);
    }

    public static void main(String[] args) {
        double[] values = new Random(5).doubles(2_500_000).toArray();
        for (int round = 0; round < 3; round++) {
            System.out.println("sums " + line(values, 5001) + " " + line(values, values.length) + " "
                    + box(values, 7, 33, 1001) + " " + box(values, 100_003, 3, 5) + " " + box(values, 3, 1, 70_001));
            System.out.println("math " + functions(values));
        }
    }
}

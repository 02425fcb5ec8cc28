// The ways to write a parallel loop and its reductions, and the exceptions that come out of one.
// offloaded: 7
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;

public class Forms {
    private static final int LENGTH = 10_007;

    @Parallel(loops = {"y", "x"})
    static void namedLoops(int[] grid, int width) {
        for (int y = 0; y < grid.length / width; y++) {
            for (int x = 0; x < width; x++) {
                grid[y * width + x] += y ^ x;
            }
        }
    }

    static void givenStride(int[] values, int from, int stride) {
        for (@Parallel int i = from; values.length > i; i += stride) {
            values[i] -= i;
        }
    }

    static String scalars(int[] values) {
        @Reduce int negatives = 100;
        @Reduce long product = 3;
        @Reduce double least = 0.0;
        @Reduce float greatest = Float.NEGATIVE_INFINITY;
        for (@Parallel int i = 0; i < values.length; i++) {
            if (values[i] < 0) {
                negatives--;
            }
            product *= values[i] | 1;
            least = Math.min(least, i == 5000 ? -0.0 : Math.abs(values[i]));
            greatest = Math.max(greatest, values[i]);
        }
        return negatives + " " + product + " " + least + " " + greatest;
    }

    static void innerInduction(int[] values, int rows) {
        for (@Parallel int row = 0; row < rows; row++) {
            int at = row * 100;
            for (@Parallel int column = 30; column > 0; column--, at += 3) {
                values[at] += column;
            }
        }
    }

    static int lookUp(int[] table, int index) {
        return table[index];
    }

    static void indirect(int[] values, int[] table) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] = lookUp(table, i / 3);
        }
    }

    static void casts(Object[] boxes, int[] values) {
        for (@Parallel int i = 0; i < boxes.length; i++) {
            values[i] = ((Number) boxes[i]).intValue();
        }
    }

    static String caughtOutside(int[] values, int divisor) {
        String outcome = "done";
        try {
            for (@Parallel int i = 0; i < values.length; i++) {
                values[i] = 1000 / (i - divisor);
            }
        } catch (ArithmeticException e) {
            outcome += " by " + divisor + ": " + e.getMessage();
        }
        return outcome;
    }

    static void report(Runnable loop) {
        try {
            loop.run();
        } catch (RuntimeException e) {
            System.out.println(e + " " + Arrays.asList(e.getStackTrace()).subList(0, 2));
        }
    }

    public static void main(String[] args) {
        int[] values = new int[LENGTH];
        Object[] boxes = new Object[LENGTH];
        for (int round = 0; round < 5; round++) {
            namedLoops(values, 97 + round);
            givenStride(values, round, round + 1);
            innerInduction(values, 90);
            System.out.println(Arrays.hashCode(values) + " " + scalars(values));
            report(() -> indirect(values, new int[2000]));
            Arrays.setAll(boxes, i -> i == 7000 ? "text" : i % 2 == 0 ? (Object) i : (Object) (i / 2.0));
            report(() -> casts(boxes, values));
            System.out.println(Arrays.hashCode(Arrays.copyOf(values, 7000)) + " "
                    + caughtOutside(values, round * 999 - 1));
            Arrays.setAll(values, i -> i * 7919 % 1001 - 500);
        }
    }
}

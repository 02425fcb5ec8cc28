// expect: .regions | length == 3 and all(.backend == "host" or .backend == $backend)
// Sums of reals that get no bins have, on the cores, the very bits of the loop in order.
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;
import java.util.SplittableRandom;

public class SumsInPlace {
    private static final int COUNT = 1_500_000;

    static void deposit(int[] cells, double[] charges, @Reduce double[] grid) {
        for (@Parallel int i = 0; i < cells.length; i++) {
            grid[cells[i]] += charges[i];
            grid[cells[i] + 1] -= charges[i] / 3;
        }
    }

    static void addToCentres(int[] cells, double[] charges, @Reduce float[][] centres) {
        for (@Parallel int i = 0; i < cells.length; i++) {
            for (int axis = 0; axis < 3; axis++) {
                centres[cells[i] % centres.length][axis] += (float) (charges[i] + axis);
            }
        }
    }

    /** A chunk makes more additions than it can note. */
    static void smear(int[] widths, double[] charges, @Reduce double[] grid) {
        for (@Parallel int i = 0; i < widths.length; i++) {
            for (int k = 0; k < widths[i]; k++) {
                grid[k % grid.length] += charges[i + k];
            }
        }
    }

    public static void main(String[] args) {
        SplittableRandom random = new SplittableRandom(1);
        int[] cells = random.ints(COUNT, 0, 3000).toArray();
        double[] charges = random.doubles(COUNT).map(x -> Math.scalb(x - 0.5, (int) (x * 1e6) % 40)).toArray();
        int[] widths = random.ints(1000, 0, 4000).toArray();
        double[] grid = new double[3001];
        float[][] centres = new float[7][3];
        for (int round = 0; round < 3; round++) {
            deposit(cells, charges, grid);
            addToCentres(cells, charges, centres);
            smear(widths, charges, grid);
            System.out.println(Arrays.hashCode(grid) + " " + Arrays.deepHashCode(centres));
        }
    }
}

// expect: [.regions[] | select(.name | test("readBack|renamed") | not)] | length == 6 and all(.backend == $backend)
// expect: $backend == "host" or ([region("deposit", "addToCentres", "smear").reason] | add == "")
// expect: [.regions[] | select(.name | test("readBack|renamed"))] | map(.launches) | sort == [0, 2]
// expect: $backend == "host" or ([.nodes[].gpu_log_overflows] | add >= 2)
// Sums of reals that get no bins have the very bits of the loop in order, marked or not, on cores and GPUs.
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;
import java.util.SplittableRandom;

public class SumsInPlace {
    private static final int COUNT = 300_000;

    static final class Account {
        double balance;
    }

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

    /** It makes more additions than were expected, and must not count or move anything twice for that. */
    static int smear(int[] widths, double[] charges, @Reduce double[] grid, int[] visits, float[] positions) {
        int total = 0;
        for (@Parallel int i = 0; i < widths.length; i++) {
            for (int k = 0; k < widths[i]; k++) {
                grid[k % grid.length] += charges[i + k];
            }
            visits[widths[i] * 70]++;
            positions[i] += 1;
            total += widths[i];
        }
        return total;
    }

    /** No mark, two types, two dimensions, and amounts so small that a GPU's own atomic addition drops them. */
    static void project(int[] cells, double[] charges, float[] tiny, double[] wide, int side) {
        for (@Parallel int y = 0; y < side; y++) {
            for (@Parallel int x = 0; x < side; x++) {
                tiny[cells[y * side + x] % tiny.length] += (float) charges[y * side + x] * 0x1p-149f;
                wide[cells[y * side + x] * 97] += charges[x];
            }
        }
    }

    static void pay(int[] cells, double[] charges, Account[] accounts) {
        for (@Parallel int i = 0; i < cells.length; i++) {
            accounts[cells[i]].balance += charges[i];
        }
    }

    /** Each index is used once. */
    static void scatter(int[] order, double[] sums) {
        for (@Parallel int i = 0; i < order.length; i++) {
            sums[order[i]] += i;
        }
    }

    /** If the two arrays are one, the iteration must see its own addition. */
    static void renamed(int[] order, double[] sums, double[] other, float[] seen) {
        for (@Parallel int i = 0; i < order.length; i++) {
            sums[order[i]] += i;
            seen[i] = (float) other[order[i]];
        }
    }

    static void readBack(int[] order, Account[] accounts, Account[] others, float[] seen) {
        for (@Parallel int i = 0; i < accounts.length; i++) {
            accounts[order[i]].balance += i;
            seen[i] = (float) others[order[i]].balance;
        }
    }

    public static void main(String[] args) {
        SplittableRandom random = new SplittableRandom(1);
        int[] cells = random.ints(COUNT, 0, 3000).toArray();
        double[] charges = random.doubles(COUNT).map(x -> Math.scalb(x - 0.5, (int) (x * 1e6) % 40)).toArray();
        double[] grid = new double[3001];
        double[] wide = new double[COUNT];
        float[][] centres = new float[7][3];
        float[] tiny = new float[5];
        float[] positions = new float[COUNT];
        int[] visits = new int[COUNT];
        Account[] accounts = new Account[3000];
        Arrays.setAll(accounts, i -> new Account());
        for (int round = 1; round <= 3; round++) {
            deposit(cells, charges, grid);
            addToCentres(cells, charges, centres);
            int total = smear(random.ints(1000, 0, 400 * round * round).toArray(), charges, grid, visits, positions);
            project(cells, charges, tiny, wide, 500);
            pay(cells, charges, accounts);
            System.out.println(Arrays.hashCode(grid) + " " + Arrays.deepHashCode(centres) + " " + total + " "
                    + Arrays.hashCode(visits) + " " + Arrays.hashCode(positions) + " " + Arrays.toString(tiny) + " "
                    + Arrays.hashCode(wide) + " " + Arrays.stream(accounts).map(one -> one.balance).toList().hashCode());
        }

        int[] order = new int[3000];
        Arrays.setAll(order, i -> i * 7 % order.length);
        scatter(order, grid);
        scatter(new int[] {4}, grid);
        for (double[] other : new double[][] {wide, grid, wide}) {
            renamed(order, grid, other, positions);
            System.out.println(Arrays.hashCode(grid) + " " + Arrays.hashCode(positions));
        }
        readBack(order, accounts, accounts.clone(), positions);
        System.out.println(Arrays.hashCode(positions));
    }
}

// Thousands of short rows of every width and alignment, far apart, which all the copying threads move at once.
// expect: all(.nodes[]; .gpu_errors == 0)
// offloaded: 1
import cojvm.Parallel;
import java.util.Arrays;

public class ScatteredRows {
    private static final int ROWS = 3000;

    static void mix(byte[][] bytes, int[][] ints) {
        for (@Parallel int row = 0; row < ROWS; row++) {
            for (int i = 0; i < ints[row].length; i += 2) {
                ints[row][i] += bytes[row][i % bytes[row].length]++ + row;
            }
        }
    }

    public static void main(String[] args) {
        byte[][] bytes = new byte[ROWS][];
        int[][] ints = new int[ROWS][];
        Object[] between = new Object[ROWS];
        for (int row = 0; row < ROWS; row++) {
            bytes[row] = new byte[1 + row % 37];
            ints[row] = new int[1000 + row % 103];
            between[row] = new Object[] {new int[1500], new byte[4000], new byte[2000]};
        }
        for (int round = 0; round < 4; round++) {
            mix(bytes, ints);
        }
        System.out.println(Arrays.deepHashCode(new Object[] {bytes, ints, between}));
    }
}

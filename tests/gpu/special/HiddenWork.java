// Under auto, a loop with few iterations is a kernel at once if nothing says how long they take.
// expect: region("chunks").launches == 1
// expect: region("rows").launches == 0
import cojvm.Parallel;
import java.util.Arrays;

public class HiddenWork {
    static void chunks(long[] steps) {
        for (@Parallel int chunk = 0; chunk < steps.length; chunk++) {
            long count = 0;
            for (long value = 27 + chunk; value != 1; value = value % 2 == 0 ? value / 2 : 3 * value + 1) {
                count++;
            }
            steps[chunk] = count;
        }
    }

    static void rows(long[] steps, int passes) {
        for (@Parallel int row = 0; row < steps.length; row++) {
            for (int pass = 0; pass < passes; pass++) {
                steps[row] = steps[row] * 3 + pass;
            }
        }
    }

    public static void main(String[] args) {
        long[] steps = new long[4];
        chunks(steps);
        rows(steps, 5);
        System.out.println(Arrays.toString(steps));
    }
}

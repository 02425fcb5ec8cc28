// Loops that are not what their annotations claim run in order, and the statistics say why.
// expect: [.regions[] | select(.backend != "sequential")] | length == 0
// expect: region("prefixSums").reason | test("line [0-9]+ writes what another iteration uses")
// expect: region("shift").reason | test("another iteration")
// expect: region("countIntoField").reason | test("another iteration")
// expect: region("unmarkedSum").reason | test("mark it @Reduce")
// expect: region("runningTotal").reason | test("@Reduce value")
// expect: region("sumIntoInput").reason | test("another name")
// expect: region("wrapping").reason | test("wrap")
// expect: region("shrinking").reason | test("not a counted loop")
// expect: region("breaking").reason | test("leaves the loop early")
// expect: region("overshooting").reason | test("never reach")
// expect: region("loudInitializer").reason | test("first to initialise")
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.Arrays;

public class InOrder {
    private static int count;
    private static float total;

    static void prefixSums(int[] values) {
        for (@Parallel int i = 1; i < values.length; i++) {
            values[i] += values[i - 1];
        }
    }

    static void shift(int[] from, int[] to) {
        for (@Parallel int i = 0; i < from.length - 5; i++) {
            to[i + 5] = from[i] + 1;
        }
    }

    static void countIntoField(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            total += values[i];
        }
    }

    static float unmarkedSum(int[] values) {
        float sum = 0;
        for (@Parallel int i = 0; i < values.length; i++) {
            sum += values[i];
        }
        return sum;
    }

    static void runningTotal(int[] values) {
        @Reduce int total = 0;
        for (@Parallel int i = 0; i < values.length; i++) {
            total += values[i];
            values[i] = total;
        }
    }

    static void sumIntoInput(int[] values, @Reduce int[] out) {
        for (@Parallel int i = 0; i < values.length; i++) {
            out[0] += values[values.length - 1 - i];
        }
    }

    static void wrapping(int[] values) {
        for (@Parallel int i = 1; i > 0; i += 1 << 28) {
            values[i >>> 28] = i;
        }
    }

    static void shrinking(int[] values) {
        for (@Parallel int i = 1; i < values[0]; i++) {
            values[i] = 0;
        }
    }

    static void breaking(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            if (values[i] % 11 == 7) {
                break;
            }
            values[i]++;
        }
    }

    static void overshooting(int[] values) {
        for (@Parallel int i = 0; i != 101; i += 2) {
            values[i]++;
        }
    }

    
static final class Loud {
        static int[] table = {++count};
    }

    static void loudInitializer(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] += i < 0 ? Loud.table[0] : 1;
        }
    }

    public static void main(String[] args) {
        int[] values = new int[5000];
        Arrays.setAll(values, i -> i % 13);
        prefixSums(values);
        shift(values, values);
        countIntoField(values);
        runningTotal(values);
        sumIntoInput(values, values);
        wrapping(values);
        values[0] = 40;
        shrinking(values);
        breaking(values);
        loudInitializer(values);
        try {
            overshooting(values);
        } catch (ArrayIndexOutOfBoundsException e) {
            System.out.println(e);
        }
        System.out.println(Arrays.hashCode(values) + " " + count + " " + total + " " + unmarkedSum(values));
    }
}

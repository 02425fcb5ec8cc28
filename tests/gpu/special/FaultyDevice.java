// For a device that breaks down or fills up after the first loop: the second then runs on the cores.
// expect: region("small").backend == $backend
// expect: region("large") | .backend == "host" and (.reason | test("the GPU failed or ran out of memory"))
// expect: .nodes[0].gpu_errors == 1
import cojvm.Parallel;
import java.util.Arrays;

public class FaultyDevice {
    static void small(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] += i;
        }
    }

    static void large(int[] values) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] += i;
        }
    }

    public static void main(String[] args) {
        int[] few = new int[1000];
        int[] many = new int[9_000_000];
        small(few);
        large(many);
        small(few);
        System.out.println(Arrays.hashCode(few) + " " + Arrays.hashCode(many));
    }
}

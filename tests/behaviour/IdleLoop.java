import cojvm.Parallel;
import java.util.Arrays;

/** Runs a loop that changes nothing, so that a mock GPU gets it right. */
public class IdleLoop {
    static void scale(int[] values, int factor) {
        for (@Parallel int i = 0; i < values.length; i++) {
            values[i] *= factor;
        }
    }

    public static void main(String[] args) {
        int[] values = new int[1000];
        Arrays.fill(values, 3);
        scale(values, 1);
        System.out.println(Arrays.stream(values).sum());
    }
}

// For notes.sh, which knows its lines.
import cojvm.Parallel;

public class Conflicts {
    private static int[] order = {0, 1, 2, 3, 1, 5};

    public static void main(String[] args) {
        int[] out = new int[order.length];
        double sum = 0;
        for (int round = 0; round < 2; round++) {
            for (@Parallel int i = 0; i < order.length; i++) out[order[i]] = i + round;
            for (@Parallel int i = 0; i < order.length; i++) out[i] *= 2;
            for (@Parallel int i = 0; i < order.length; i++) sum += out[i];
        }
        System.out.println(sum);
    }
}

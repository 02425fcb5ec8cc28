import java.util.Arrays;
import java.util.SplittableRandom;

/** A thread of another node increments random cells of an array of 40,000 pages, 25 times a page. */
public class ScatteredWrites {
    public static void main(String[] args) throws InterruptedException {
        int[] cells = new int[40_000 * 1024];
        Elsewhere.run(() -> {
            SplittableRandom random = new SplittableRandom(1);
            for (int i = 0; i < 1_000_000; i++) {
                cells[random.nextInt(cells.length)]++;
            }
        });
        System.out.println(Arrays.stream(cells).sum());
    }
}

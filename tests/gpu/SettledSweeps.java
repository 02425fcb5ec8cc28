// Once a stencil has settled, only its halos travel, whether it works on one array, on rows or on objects. The host and
// other threads may still read and change any of it, and put other rows in the place of some.
// offloaded: 3
// expect: [region("flat", "rows", "objects").last_bytes] | max < 100000
// expect: [.nodes[].gpu_bytes_fetched_back] | add < 50000000
// expect: [.nodes[].region_searches] | add < 100
import cojvm.Parallel;
import java.util.Arrays;

public class SettledSweeps {
    private static final int SIDE = 1024;
    private static final int ROUNDS = 12;

    static final class Cell {
        double heat;
        int visits;
    }

    static void flat(float[] from, float[] to) {
        for (@Parallel int y = 1; y < SIDE - 1; y++) {
            for (@Parallel int x = 1; x < SIDE - 1; x++) {
                int at = y * SIDE + x;
                to[at] = 0.25f * (from[at - 1] + from[at + 1] + from[at - SIDE] + from[at + SIDE]);
            }
        }
    }

    static void rows(float[][] from, float[][] to) {
        for (@Parallel int y = 1; y < SIDE - 1; y++) {
            for (@Parallel int x = 1; x < SIDE - 1; x++) {
                to[y][x] = 0.25f * (from[y][x - 1] + from[y][x + 1] + from[y - 1][x] + from[y + 1][x]);
            }
        }
    }

    static void objects(Cell[] cells) {
        for (@Parallel int i = 0; i < cells.length; i++) {
            cells[i].heat = cells[i].heat / 2 + cells[i].visits++ + i;
        }
    }

    static void elsewhere(Runnable change) throws InterruptedException {
        Thread thread = new Thread(change);
        thread.start();
        thread.join();
    }

    public static void main(String[] args) throws InterruptedException {
        float[] a = new float[SIDE * SIDE];
        float[] b = new float[SIDE * SIDE];
        float[][] p = new float[SIDE][SIDE];
        float[][] q = new float[SIDE][SIDE];
        for (int i = 0; i < a.length; i++) {
            a[i] = p[i / SIDE][i % SIDE] = i % 97;
        }
        Cell[] cells = new Cell[60_000];
        Arrays.setAll(cells, i -> new Cell());
        for (int round = 0; round < ROUNDS; round++) {
            flat(a, b);
            flat(b, a);
            rows(p, q);
            rows(q, p);
            objects(cells);
            objects(cells);
            if (round == 3) {
                elsewhere(() -> a[700 * SIDE + 5] += p[900][9]++ + cells[50_000].visits--);
            } else if (round == 4) {
                p[3] = p[1000].clone();
                cells[7] = new Cell();
            }
        }
        System.out.println(Arrays.hashCode(a) + " " + Arrays.deepHashCode(p) + " "
                + Arrays.stream(cells).mapToLong(cell -> Double.doubleToLongBits(cell.heat) + cell.visits).sum());
    }
}

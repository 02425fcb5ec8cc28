// expect: .nodes[0].homes_moved > 400 and .nodes[1].homes_moved > 400
// expect: .nodes[1].diffs_sent < 20000
// Main makes objects that workers keep writing. Their pages move, go home for a collection of the cluster, and move
// again; what the workers have hung on them survives each node's own collections.

import java.util.concurrent.CyclicBarrier;

public class ObjectsFollowWriters {
    private static final int STEPS = 120;
    private static final int SHARE = 60_000;

    private static final class Cell {
        int steps;
        int narrow;
        double value = 1;
        int[] note;
    }

    private static Object garbage;

    private static void work(Cell[] cells, int from, CyclicBarrier barrier) throws Exception {
        for (int step = 0; step < STEPS; step++) {
            for (int index = from; index < from + SHARE; index++) {
                Cell cell = cells[index];
                cell.steps++;
                cell.value = cell.value * 1.001 + index;
                if (index % STEPS == step) {
                    cell.note = new int[] {index};
                }
            }
            for (int count = 0; count < 1000; count++) {
                garbage = new int[250];
            }
            barrier.await();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Cell[] cells = new Cell[2 * SHARE];
        java.util.Arrays.setAll(cells, index -> new Cell());
        int[] rounds = new int[1];
        CyclicBarrier barrier = new CyclicBarrier(2, () -> {
            if (++rounds[0] == STEPS / 2) {
                System.gc();
            }
            cells[rounds[0] * 997 % cells.length].narrow++;
        });
        Thread[] workers = new Thread[2];
        for (int index = 0; index < workers.length; index++) {
            int from = index * SHARE;
            workers[index] = new Thread(() -> {
                try {
                    work(cells, from, barrier);
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            });
            workers[index].start();
        }
        for (Thread worker : workers) {
            worker.join();
        }
        double sum = 0;
        for (Cell cell : cells) {
            sum += cell.steps + cell.narrow + cell.value + cell.note[0];
        }
        System.out.println(sum);
    }
}

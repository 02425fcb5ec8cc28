import java.util.Arrays;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;

/**
 * Red-black successive over-relaxation with plain threads: heat spreads from the top edge of a plate. Nothing here
 * knows about nodes. Usage: Sor [size [threads [sweeps]]]
 */
public final class Sor {
    private static final double OMEGA = 1.25;

    private Sor() {
    }

    private static void relax(double[][] plate, int fromRow, int toRow, int colour) {
        for (int row = fromRow; row < toRow; row++) {
            double[] above = plate[row - 1];
            double[] line = plate[row];
            double[] below = plate[row + 1];
            for (int column = 1 + (row + colour) % 2; column < line.length - 1; column += 2) {
                double around = above[column] + below[column] + line[column - 1] + line[column + 1];
                line[column] += OMEGA * (around / 4 - line[column]);
            }
        }
    }

    private static void sweep(double[][] plate, int fromRow, int toRow, int sweeps, CyclicBarrier barrier) {
        try {
            for (int half = 0; half < 2 * sweeps; half++) {
                relax(plate, fromRow, toRow, half % 2);
                barrier.await();
            }
        } catch (InterruptedException | BrokenBarrierException e) {
            throw new IllegalStateException(e);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        int size = args.length > 0 ? Integer.parseInt(args[0]) : 1000;
        int threads = args.length > 1 ? Integer.parseInt(args[1]) : 4;
        int sweeps = args.length > 2 ? Integer.parseInt(args[2]) : 50;
        double[][] plate = new double[size + 2][size + 2];
        Arrays.fill(plate[0], 100);

        CyclicBarrier barrier = new CyclicBarrier(threads);
        Thread[] workers = new Thread[threads];
        for (int t = 0; t < threads; t++) {
            int fromRow = 1 + size * t / threads;
            int toRow = 1 + size * (t + 1) / threads;
            workers[t] = new Thread(() -> sweep(plate, fromRow, toRow, sweeps, barrier));
            workers[t].start();
        }
        for (Thread worker : workers) {
            worker.join();
        }
        double heat = Arrays.stream(plate).flatMapToDouble(Arrays::stream).sum();
        System.out.println(size + " x " + size + " plate, " + sweeps + " sweeps, " + threads + " threads: total heat " + heat);
    }
}

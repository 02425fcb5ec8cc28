import cojvm.BlockThread;
import cojvm.Blocks;
import cojvm.Cuda.Dim;
import java.util.Arrays;

/** Workloads with one block kernel each. reference.cu has the same algorithms, data and results. */
final class BlockWorkloads {
    private static final int TILE = 16;
    private static final int SCAN_BLOCK = 256;

    /** Divides each side, for a machine without a GPU. */
    private static final int SHRINK = Integer.getInteger("shrink", 1);

    private BlockWorkloads() {
    }

    static Workload product() {
        int side = 2048 / SHRINK;
        float[] a = ParallelKernels.sample(side * side);
        float[] b = ParallelKernels.sample(side * side);
        float[] product = new float[side * side];
        return Workload.of(() -> Blocks.launch(new Dim(side / TILE, side / TILE, 1), new Dim(TILE, TILE, 1), thread -> {
            float[] left = thread.sharedFloats(TILE * TILE);
            float[] right = thread.sharedFloats(TILE * TILE);
            int x = thread.x();
            int y = thread.y();
            float sum = 0;
            for (int start = 0; start < side; start += TILE) {
                left[y * TILE + x] = a[thread.gridY() * side + start + x];
                right[y * TILE + x] = b[(start + y) * side + thread.gridX()];
                thread.barrier();
                for (int k = 0; k < TILE; k++) {
                    sum += left[y * TILE + k] * right[k * TILE + x];
                }
                thread.barrier();
            }
            product[thread.gridY() * side + thread.gridX()] = sum;
        }), () -> ParallelKernels.sampledSum(product.length, i -> product[i]));
    }

    /** The running totals within each block, by doubling distances. */
    static Workload scan() {
        int[] values = new int[(1 << 26) / SHRINK / SHRINK];
        int[] totals = new int[values.length];
        Arrays.setAll(values, i -> i % 101);
        return Workload.of(() -> Blocks.launch(values.length / SCAN_BLOCK, SCAN_BLOCK, thread -> {
            int[] sums = thread.sharedInts(SCAN_BLOCK);
            int x = thread.x();
            int sum = values[thread.gridX()];
            for (int distance = 1; distance < SCAN_BLOCK; distance *= 2) {
                sums[x] = sum;
                thread.barrier();
                if (x >= distance) {
                    sum += sums[x - distance];
                }
                thread.barrier();
            }
            totals[thread.gridX()] = sum;
        }), () -> ParallelKernels.sampledSum(totals.length, i -> totals[i]));
    }

    interface Neighbourhood {
        float at(int dx, int dy);
    }

    interface Stencil {
        float apply(Neighbourhood cells);
    }

    interface Boundary {
        int inside(int index, int side);
    }

    private record Window(float[] tile, int centre) implements Neighbourhood {
        @Override
        public float at(int dx, int dy) {
            return tile[centre + dy * Sweep.PITCH + dx];
        }
    }

    /** Stages a tile with its halo, and gives each cell's neighbourhood to the stencil. */
    private record Sweep(Stencil stencil, Boundary boundary, float[] from, float[] to, int side) implements Blocks.Kernel {
        static final int WIDTH = 32;
        static final int HEIGHT = 8;
        static final int PITCH = WIDTH + 2;
        static final int CELLS = PITCH * (HEIGHT + 2);

        @Override
        public void run(BlockThread thread) {
            float[] tile = thread.sharedFloats(CELLS);
            for (int cell = thread.y() * WIDTH + thread.x(); cell < CELLS; cell += WIDTH * HEIGHT) {
                int x = boundary.inside(thread.blockX() * WIDTH + cell % PITCH - 1, side);
                int y = boundary.inside(thread.blockY() * HEIGHT + cell / PITCH - 1, side);
                tile[cell] = from[y * side + x];
            }
            thread.barrier();
            to[thread.gridY() * side + thread.gridX()] = stencil.apply(new Window(tile, (thread.y() + 1) * PITCH + thread.x() + 1));
        }
    }

    static Workload stencil() {
        int side = 8192 / SHRINK;
        float[] from = ParallelKernels.sample(side * side);
        float[] to = new float[from.length];
        Sweep sweep = new Sweep(cells -> 0.2f * (cells.at(0, 0) + cells.at(-1, 0) + cells.at(1, 0) + cells.at(0, -1) + cells.at(0, 1)),
                (index, length) -> Math.min(Math.max(index, 0), length - 1), from, to, side);
        return Workload.of(() -> Blocks.launch(new Dim(side / Sweep.WIDTH, side / Sweep.HEIGHT, 1), new Dim(Sweep.WIDTH, Sweep.HEIGHT, 1), sweep),
                () -> ParallelKernels.sampledSum(to.length, i -> to[i]));
    }
}

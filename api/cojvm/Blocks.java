package cojvm;

import java.util.Objects;

/**
 * Runs a Java method on a grid of blocks of threads, as CUDA does. CoJVM uses a GPU, or else a node's
 * cores. Any other JVM runs one thread at a time, with the same results.
 *
 * <pre>{@code
 * Blocks.launch(values.length / 256, 256, thread -> {
 *     int[] tile = thread.sharedInts(256);
 *     tile[thread.x()] = values[thread.gridX()];
 *     thread.barrier();
 *     values[thread.gridX()] = tile[255 - thread.x()];
 * });
 * }</pre>
 */
public final class Blocks {
    private static final int MOST_THREADS = 1024;
    private static final int MOST_DEPTH = 64;
    private static final int MOST_ROWS = 65_535;

    private Blocks() {
    }

    /** What each thread does. It may do what the body of a {@link Parallel} loop does on a GPU. */
    @FunctionalInterface
    public interface Kernel {
        /**
         * Runs one thread.
         *
         * @param thread its place in the grid, and its link to the others of its block
         */
        void run(BlockThread thread);
    }

    /**
     * Launches along one axis.
     *
     * @param blocks in the grid
     * @param threads in each block
     * @param kernel as for {@link #launch(Cuda.Dim, Cuda.Dim, Kernel)}
     */
    public static void launch(int blocks, int threads, Kernel kernel) {
        launch(new Cuda.Dim(blocks, 1, 1), new Cuda.Dim(threads, 1, 1), kernel);
    }

    /**
     * Runs all threads. If some throw, this throws what the first of the first such block did; other
     * threads and blocks may then have run.
     *
     * @param grid its blocks, at most 65,535 along y and z
     * @param block the threads of each: at most 1024, and 64 along z
     * @param kernel what each of them does
     * @throws IllegalArgumentException beyond those limits, or with more than 2^31 threads in all
     */
    public static void launch(Cuda.Dim grid, Cuda.Dim block, Kernel kernel) {
        Objects.requireNonNull(kernel);
        if (volume(block) > MOST_THREADS || block.z() > MOST_DEPTH) {
            throw new IllegalArgumentException("a block has at most 1024 threads, and 64 along z, not " + block);
        }
        if (Math.max(grid.y(), grid.z()) > MOST_ROWS || volume(grid) * volume(block) > 0x1p31) {
            throw new IllegalArgumentException("the grid " + grid + " is too large");
        }
        if (runCompiled(kernel, new BlockThread(grid, block, null, 0, 0))) {
            return;
        }
        for (int number = 0; number < volume(grid); number++) {
            new Turns(grid, block, number, kernel).run();
        }
    }

    private static double volume(Cuda.Dim size) {
        return (double) size.x() * size.y() * size.z();
    }

    /** CoJVM replaces this. It takes the sizes from the thread, and makes a kernel of {@link #runThread}. */
    private static boolean runCompiled(Kernel kernel, BlockThread any) {
        return false;
    }

    static void runThread(int pass, int passes, Kernel kernel, BlockThread thread) {
        for (; pass < passes; pass++) {
            kernel.run(thread);
        }
    }
}

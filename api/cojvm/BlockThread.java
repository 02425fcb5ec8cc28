package cojvm;

/**
 * One thread of a block kernel; see {@link Blocks}.
 *
 * <p>All threads of a block must ask for the same shared arrays in the same order, and outside any
 * loop. A block has 48 KiB for them. The atomic operations are so among the threads of one launch.
 */
public final class BlockThread {
    // CoJVM compiles these methods by their names, and reads the sizes from their fields. The code here runs only
    // where threads take turns.
    private final int width;
    private final int height;
    private final int depth;
    private final int gridWidth;
    private final int gridHeight;
    private final int gridDepth;
    private final Turns turns;
    private final int block;
    private final int thread;
    private int arraysTaken;

    BlockThread(Cuda.Dim grid, Cuda.Dim size, Turns turns, int block, int thread) {
        width = size.x();
        height = size.y();
        depth = size.z();
        gridWidth = grid.x();
        gridHeight = grid.y();
        gridDepth = grid.z();
        this.turns = turns;
        this.block = block;
        this.thread = thread;
    }

    /** {@return its index in its block, along x} */
    public int x() {
        return thread % width;
    }

    /** {@return its index in its block, along y} */
    public int y() {
        return thread / width % height;
    }

    /** {@return its index in its block, along z} */
    public int z() {
        return thread / width / height;
    }

    /** {@return its block's index in the grid, along x} */
    public int blockX() {
        return block % gridWidth;
    }

    /** {@return its block's index in the grid, along y} */
    public int blockY() {
        return block / gridWidth % gridHeight;
    }

    /** {@return its block's index in the grid, along z} */
    public int blockZ() {
        return block / gridWidth / gridHeight;
    }

    /** {@return its index in the whole grid, along x} */
    public int gridX() {
        return blockX() * width() + x();
    }

    /** {@return its index in the whole grid, along y} */
    public int gridY() {
        return blockY() * height() + y();
    }

    /** {@return its index in the whole grid, along z} */
    public int gridZ() {
        return blockZ() * depth() + z();
    }

    /** {@return the threads of a block along x} */
    public int width() {
        return width;
    }

    /** {@return the threads of a block along y} */
    public int height() {
        return height;
    }

    /** {@return the threads of a block along z} */
    public int depth() {
        return depth;
    }

    /** {@return the blocks of the grid along x} */
    public int gridWidth() {
        return gridWidth;
    }

    /** {@return the blocks of the grid along y} */
    public int gridHeight() {
        return gridHeight;
    }

    /** {@return the blocks of the grid along z} */
    public int gridDepth() {
        return gridDepth;
    }

    /** Waits until each of the block's threads has come to a barrier or has ended, and shows their writes. */
    public void barrier() {
        turns.awaitOthers();
    }

    /**
     * Gives the block's next shared array.
     *
     * @param length the same in all threads
     * @return the array, which starts as zeros
     */
    public int[] sharedInts(int length) {
        return (int[]) turns.sharedArray(arraysTaken++, () -> new int[length]);
    }

    /**
     * Gives the block's next shared array.
     *
     * @param length the same in all threads
     * @return the array, which starts as zeros
     */
    public long[] sharedLongs(int length) {
        return (long[]) turns.sharedArray(arraysTaken++, () -> new long[length]);
    }

    /**
     * Gives the block's next shared array.
     *
     * @param length the same in all threads
     * @return the array, which starts as zeros
     */
    public float[] sharedFloats(int length) {
        return (float[]) turns.sharedArray(arraysTaken++, () -> new float[length]);
    }

    /**
     * Gives the block's next shared array.
     *
     * @param length the same in all threads
     * @return the array, which starts as zeros
     */
    public double[] sharedDoubles(int length) {
        return (double[]) turns.sharedArray(arraysTaken++, () -> new double[length]);
    }

    /**
     * Adds to an element.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param amount to add
     * @return the element as it was
     */
    public int atomicAdd(int[] array, int index, int amount) {
        int old = array[index];
        array[index] = old + amount;
        return old;
    }

    /**
     * Adds to an element.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param amount to add
     * @return the element as it was
     */
    public long atomicAdd(long[] array, int index, long amount) {
        long old = array[index];
        array[index] = old + amount;
        return old;
    }

    /**
     * Adds to an element.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param amount to add
     * @return the element as it was
     */
    public float atomicAdd(float[] array, int index, float amount) {
        float old = array[index];
        array[index] = old + amount;
        return old;
    }

    /**
     * Adds to an element.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param amount to add
     * @return the element as it was
     */
    public double atomicAdd(double[] array, int index, double amount) {
        double old = array[index];
        array[index] = old + amount;
        return old;
    }

    /**
     * Lowers an element.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param value the most that it will be
     * @return the element as it was
     */
    public int atomicMin(int[] array, int index, int value) {
        int old = array[index];
        array[index] = Math.min(old, value);
        return old;
    }

    /**
     * Raises an element.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param value the least that it will be
     * @return the element as it was
     */
    public int atomicMax(int[] array, int index, int value) {
        int old = array[index];
        array[index] = Math.max(old, value);
        return old;
    }

    /**
     * Sets an element if it is as expected.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param expected what it must be
     * @param value what it then becomes
     * @return the element as it was
     */
    public int atomicCompareAndExchange(int[] array, int index, int expected, int value) {
        int old = array[index];
        array[index] = old == expected ? value : old;
        return old;
    }

    /**
     * Lowers an element.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param value the most that it will be
     * @return the element as it was
     */
    public long atomicMin(long[] array, int index, long value) {
        long old = array[index];
        array[index] = Math.min(old, value);
        return old;
    }

    /**
     * Raises an element.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param value the least that it will be
     * @return the element as it was
     */
    public long atomicMax(long[] array, int index, long value) {
        long old = array[index];
        array[index] = Math.max(old, value);
        return old;
    }

    /**
     * Sets an element if it is as expected.
     *
     * @param array a shared one, or any other
     * @param index of the element
     * @param expected what it must be
     * @param value what it then becomes
     * @return the element as it was
     */
    public long atomicCompareAndExchange(long[] array, int index, long expected, long value) {
        long old = array[index];
        array[index] = old == expected ? value : old;
        return old;
    }
}

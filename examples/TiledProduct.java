import cojvm.Blocks;
import cojvm.Cuda.Dim;

/** Multiplies matrices with a block kernel, which stages tiles of both factors in shared arrays. */
public final class TiledProduct {
    private static final int TILE = 16;

    private TiledProduct() {
    }

    /** The side is a multiple of {@link #TILE}. */
    static void multiply(float[] a, float[] b, float[] product, int side) {
        Blocks.launch(new Dim(side / TILE, side / TILE, 1), new Dim(TILE, TILE, 1), thread -> {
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
        });
    }

    public static void main(String[] args) {
        int side = args.length > 0 ? Integer.parseInt(args[0]) * TILE : 4 * TILE;
        float[] a = new float[side * side];
        float[] square = new float[a.length];
        for (int i = 0; i < a.length; i++) {
            a[i] = i % 7;
        }
        multiply(a, a, square, side);
        System.out.println("corners of the square: " + square[0] + " " + square[square.length - 1]);
    }
}

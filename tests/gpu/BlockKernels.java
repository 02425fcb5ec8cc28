// Block kernels give what their threads do in turns on any JVM.
// expect: [.regions[] | select(.backend != $backend) | .name | contains(".joinsStrings:")] == [true]
// offloaded: 5
import cojvm.BlockThread;
import cojvm.Blocks;
import cojvm.Cuda.Dim;
import java.util.Arrays;

public class BlockKernels {
    interface Field {
        float at(int x, int y);
    }

    record Tile(float[] cells, int side) implements Field {
        public float at(int x, int y) {
            return cells[Math.floorMod(y, side) * side + Math.floorMod(x, side)];
        }
    }

    interface Stencil {
        float apply(Field field, int x, int y);

        default Stencil plus(Stencil other) {
            return (field, x, y) -> apply(field, x, y) + other.apply(field, x, y);
        }
    }

    static void scan(int[] values) {
        Blocks.launch(values.length / 96, 96, thread -> {
            int[] from = thread.sharedInts(thread.width());
            int[] to = thread.sharedInts(thread.width());
            int x = thread.x();
            from[x] = values[thread.gridX()];
            for (int distance = 1; distance < thread.width(); distance *= 2) {
                thread.barrier();
                to[x] = from[x] + (x >= distance ? from[x - distance] : 0);
                int[] other = from;
                from = to;
                to = other;
            }
            values[thread.gridX()] = from[x];
        });
    }

    static void stencil(Stencil stencil, float[] cells) {
        Blocks.launch(new Dim(3, 2, 1), new Dim(8, 8, 1), thread -> {
            Tile tile = new Tile(thread.sharedFloats(64), 8);
            int at = thread.gridY() * thread.gridWidth() * 8 + thread.gridX();
            tile.cells[thread.y() * 8 + thread.x()] = cells[at];
            thread.barrier();
            cells[at] = stencil.apply(tile, thread.x(), thread.y());
        });
    }

    static void atomics(int[] ints, long[] longs, float[] floats, double[] doubles) {
        Blocks.launch(new Dim(2, 3, 2), new Dim(5, 2, 3), thread -> {
            long[] own = thread.sharedLongs(1);
            int number = thread.gridX() + 10 * thread.gridY() + 100 * thread.gridZ();
            thread.atomicAdd(own, 0, number);
            thread.atomicAdd(ints, 0, 1);
            thread.atomicMin(ints, 1, -number);
            if (thread.atomicCompareAndExchange(ints, 2, 0, 7) == 0) thread.atomicAdd(ints, 3, 1);
            thread.atomicAdd(floats, 0, 0.5f);
            thread.atomicAdd(floats, 1, Float.MIN_VALUE);
            thread.barrier();
            thread.atomicMax(longs, 0, own[0]);
            thread.atomicAdd(doubles, 0, own[0]);
        });
    }

    /** Some threads fail before the barrier, and some return. */
    static void failing(int[] values, int shift) {
        Blocks.launch(4, 64, thread -> {
            int[] tile = thread.sharedInts(64);
            if (thread.x() >= 60) return;
            tile[thread.x() + shift * thread.blockX()] = thread.x();
            thread.barrier();
            values[thread.gridX()] = tile[63 - thread.x()];
        });
    }

    static void largest(int[] values) {
        Blocks.launch(1, 1024, thread -> values[thread.x()] += thread.depth() + thread.x());
    }

    static void joinsStrings(int[] values) {
        Blocks.launch(2, 4, (BlockThread thread) -> values[thread.gridX()] = ("thread " + thread.gridX()).hashCode());
    }

    public static void main(String[] args) {
        int[] values = new int[1152];
        float[] cells = new float[24 * 16];
        Arrays.setAll(values, i -> i % 7);
        for (int i = 0; i < cells.length; i++) cells[i] = i % 11;
        Stencil left = (field, x, y) -> field.at(x - 1, y);
        for (int round = 0; round < 2; round++) {
            scan(values);
            stencil(left.plus((field, x, y) -> field.at(x, y + 1) / 3).plus(left), cells);
            largest(values);
        }
        joinsStrings(values);
        failing(values, 0);
        System.out.println(Arrays.hashCode(values) + " " + Arrays.hashCode(cells));

        int[] ints = new int[4];
        long[] longs = new long[1];
        float[] floats = new float[2];
        double[] doubles = new double[1];
        atomics(ints, longs, floats, doubles);
        System.out.println(Arrays.deepToString(new Object[] {ints, longs, floats, doubles}));
        for (Runnable bad : new Runnable[] {() -> failing(values, 9), () -> failing(values, -9), () -> Blocks.launch(1, 1025, thread -> { })}) {
            try {
                bad.run();
            } catch (RuntimeException e) {
                System.out.println(e + " " + e.getStackTrace()[0]);
            }
        }
    }
}

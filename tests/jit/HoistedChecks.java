// Loops whose checks are made before they start, given bounds at which those fail: each must do exactly the work
// that comes before its exception, or none if it ends first.
// expect: [.nodes[].methods_compiled] | add > 5
import java.util.Arrays;

public class HoistedChecks {
    private interface Loop {
        void run(int[] values, int from, int to);
    }

    private static final int LENGTH = 50;
    private static final int[] EDGES = {0, 1, -1, 7, LENGTH - 1, LENGTH, LENGTH + 1, Integer.MAX_VALUE,
        Integer.MAX_VALUE - 2, Integer.MIN_VALUE, Integer.MIN_VALUE + 2};
    private static final int[] SHORTER = new int[LENGTH - 10];
    private static Object maybeArray = new int[] {3};

    private static final Loop[] LOOPS = {
        (a, from, to) -> {
            for (int i = from; i < to; i++) {
                a[i] += i;
            }
        },
        (a, from, to) -> {
            for (int i = from; i <= to; i += 3) {
                a[i + 1] ^= a[i] + 1;
            }
        },
        (a, from, to) -> {
            for (int i = to; i > from; i -= 2) {
                a[i - 1]++;
            }
        },
        (a, from, to) -> {
            int i = from;
            do {
                a[i]++;
            } while (++i < to);
        },
        (a, from, to) -> {
            for (int i = from, k = 45; i < to; i++, k -= 2) {
                a[k] += a[2 * i];
            }
        },
        (a, from, to) -> {
            for (int i = from; i < to; i++) {
                a[i * 0x4000_0000 + i & 63]++;
                a[(i << 31) + (i << 31) + i]++;
            }
        },
        (a, from, to) -> {
            for (int i = from; i < to; i++) {
                if (a == null || i == 30) {
                    break;
                }
                a[i] += a[0];
            }
        },
        (a, from, to) -> {
            Object addend = to == 7 ? "no array" : maybeArray;
            for (int i = from; i < to; i++) {
                a[i]++;
                a[i] += ((int[]) addend)[0];
            }
        },
        (a, from, to) -> {
            for (int row = from; row < to; row += 5) {
                for (int column = 0; column < 5; column++) {
                    a[row + column] += row;
                }
            }
        },
        (a, from, to) -> {
            for (int i = from + 2; i < to; i += 2) {
                a[i] = a[i - 2] + a[i + 3] - a[i - 1] + i;
            }
        },
        (a, from, to) -> {
            for (int i = to - 1; i >= from; i--) {
                a[i + 1] += a[i] + SHORTER[i + 2] + 1;
            }
        },
        (a, from, to) -> {
            int step = from - 1;
            for (int i = 0, k = 24; i < Math.min(to, 99); i++, k += step) {
                a[k + 1] += a[k - 1] + i;
            }
        },
        (a, from, to) -> {
            for (int i = from; i < to; i++) {
                int wrapped = i + Integer.MIN_VALUE;
                a[wrapped + Integer.MAX_VALUE + 1] += a[i + (1 << 20) + 5 - (1 << 20)] + 1;
            }
        },
        (a, from, to) -> {
            for (int i = from; a[i + 1]++ >= 0 && i < to; i++) {
                a[i + 2] += a[i];
            }
        },
        (a, from, to) -> {
            // The inner loop may be empty where the outer one's index is out of bounds.
            for (int row = 0; row < 12; row++) {
                for (int column = from; column < to - 12; column++) {
                    a[row * 3 + column + 1] += a[row * 3 + column] + 1;
                }
            }
        },
        (a, from, to) -> {
            for (int plane = from; plane < Math.min(to - 12, 60); plane++) {
                for (int row = 0; row < 3; row++) {
                    for (int column = 2; column >= from; column--) {
                        a[plane * 6 + row * 2 + column] += plane + 1;
                    }
                }
            }
        },
    };

    static int outcome(Loop loop, int[] values, int from, int to) {
        try {
            loop.run(values, from, to);
            return Arrays.hashCode(values);
        } catch (RuntimeException e) {
            return Arrays.hashCode(values) + e.getClass().getName().length();
        }
    }

    /** Entered in the middle of three loops. */
    static long nest() {
        long hash = 0;
        int[] cells = new int[300];
        for (int z = 0; z < 200; z++) {
            double scale = z * 0.5;
            for (int y = 0; y < 200; y++) {
                if (y % 50 == 49) {
                    continue;
                }
                for (int x = 0; x < cells.length; x++) {
                    cells[x] += x * y + z;
                }
                hash = hash * 31 + cells[y] + (long) scale;
            }
        }
        return hash;
    }

    public static void main(String[] args) {
        for (Loop loop : LOOPS) {
            int hash = 0;
            for (int round = 0; round < 60_000; round++) {
                hash += outcome(loop, new int[LENGTH], round % 3, 15 + round % 5);
            }
            for (int from : EDGES) {
                for (int to : EDGES) {
                    hash = hash * 31 + outcome(loop, new int[LENGTH], from, to);
                    hash = hash * 31 + outcome(loop, null, from, to);
                }
            }
            System.out.println(hash);
        }
        System.out.println(nest());
    }
}

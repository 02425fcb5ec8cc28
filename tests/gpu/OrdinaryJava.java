// Loops as programs write them: other tests and bounds, objects as values, enums, the library, and their exceptions.
// expect: [.regions[] | select(.backend != $backend)] | length == 0
// offloaded: 16
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

public class OrdinaryJava {
    private static final int LENGTH = 3001;
    private static final int[] VALUES = new int[LENGTH];

    enum Step { ADD, DOUBLE, NEGATE }

    interface Shape {
        int area();
    }

    record Square(int side) implements Shape {
        public int area() {
            return side * side;
        }
    }

    record Pair(int x, int y) implements Shape {
        Pair plus(Pair other) {
            return new Pair(x + other.x, y + other.y);
        }

        public int area() {
            return x * y;
        }
    }

    static final class Table {
        static final int[] SQUARES = new int[64];

        static {
            for (int i = 0; i < SQUARES.length; i++) {
                SQUARES[i] = i * i % 61;
            }
        }
    }

    static void unequal(int from, int to, int step) {
        for (@Parallel int i = from; i != to; i += step) {
            VALUES[i] += i;
        }
    }

    static void reverse() {
        for (@Parallel int i = 0, j = LENGTH - 1; i < j; i++, j--) {
            int kept = VALUES[i];
            VALUES[i] = VALUES[j];
            VALUES[j] = kept;
        }
    }

    static void addRow(int[][] matrix, int pivot) {
        for (@Parallel int column = 0; column < matrix[0].length; column++) {
            VALUES[column] += matrix[pivot][column] + matrix[column % 2][column];
        }
    }

    /** Parts of the index wrap around, and the whole does not. */
    static void wrappingParts(int huge) {
        for (@Parallel int i = 0; i < LENGTH - 9; i++) {
            int sum = 0;
            for (int k = 0; k < 9; k++) {
                sum += Table.SQUARES[k * huge * huge + k];
            }
            VALUES[i + Integer.MAX_VALUE - huge * 32_768 + 1] += sum;
        }
    }

    static void enums(Step[] steps) {
        for (@Parallel int i = 0; i < LENGTH; i++) {
            VALUES[i] = switch (steps[i]) {
                case ADD -> VALUES[i] + 1;
                case DOUBLE -> VALUES[i] * 2;
                case NEGATE -> -VALUES[i];
            };
        }
    }

    static void eitherClass() {
        for (@Parallel int i = 0; i < LENGTH; i++) {
            Shape shape = i % 3 == 0 ? new Square(i) : new Pair(i, 7);
            VALUES[i] += shape.area();
        }
    }

    static void heapOrTemporary(Pair[] pairs) {
        for (@Parallel int i = 0; i < LENGTH; i++) {
            Pair sum = pairs[i];
            for (int k = 0; k < i % 4; k++) {
                sum = sum == null ? new Pair(k, i) : sum.plus(pairs[k]);
            }
            VALUES[i] += sum.area();
        }
    }

    static void allPairs(Pair[] pairs, int count) {
        for (@Parallel int i = 0; i < 100; i++) {
            int sum = 0;
            for (int k = 0; k < count; k++) {
                sum = sum * 31 + pairs[k].x() * i - pairs[k].y();
            }
            VALUES[i] = sum;
        }
    }

    static void sizedWindow(int radius) {
        for (@Parallel int i = 0; i < LENGTH; i++) {
            int[] window = new int[2 * radius + 1];
            window[i % window.length] = i;
            VALUES[i] += window[radius] + window.length;
        }
    }

    static void widerTerms() {
        @Reduce int wrapped = 0;
        @Reduce float halves = 0;
        for (@Parallel int i = 0; i < LENGTH; i++) {
            wrapped += VALUES[i] * 0x1_0000_0001L;
            halves += (i & 3) * 0.5;
        }
        System.out.println(wrapped + " " + halves);
    }

    static void list(List<Pair> pairs, int shift) {
        for (@Parallel int i = 0; i < pairs.size(); i++) {
            VALUES[i] = pairs.get(i + shift).y();
        }
    }

    static void text(String text, int count) {
        for (@Parallel int i = 0; i < count; i++) {
            VALUES[i] = text.charAt(i);
        }
    }

    static void exact(int base) {
        for (@Parallel int i = 0; i < LENGTH; i++) {
            VALUES[i] = Math.addExact(base, i);
        }
    }

    static void validated(int limit) {
        for (@Parallel int i = 0; i < LENGTH; i++) {
            VALUES[i]++;
            if (i >= limit) {
                throw new IllegalStateException("too far");
            }
        }
    }

    static void fillRows(int[][] rows) {
        for (@Parallel int row = 0; row < rows.length; row++) {
            Arrays.fill(rows[row], row + 1);
        }
    }

    static void table() {
        for (@Parallel int i = 0; i < LENGTH; i++) {
            VALUES[i] += Table.SQUARES[i & 63];
        }
    }

    /** Only the first {@code complete} elements are defined after an exception. */
    static void show(int complete, Runnable loop) {
        try {
            loop.run();
        } catch (RuntimeException e) {
            System.out.println(e + " " + Arrays.asList(e.getStackTrace()).subList(0, 3));
        }
        Arrays.fill(VALUES, complete, LENGTH, 5);
        System.out.println(Arrays.hashCode(VALUES));
    }

    public static void main(String[] args) {
        Pair[] pairs = new Pair[LENGTH];
        Arrays.setAll(pairs, i -> new Pair(i, 3 - i));
        List<Pair> list = new ArrayList<>(List.of(pairs));
        Step[] steps = new Step[LENGTH];
        Arrays.setAll(steps, i -> Step.values()[i % 3]);
        int[][] matrix = new int[3][2000];
        show(LENGTH, () -> {
            table();
            unequal(0, 3000, 3);
            unequal(3000, -1, -1);
            reverse();
            fillRows(matrix);
            addRow(matrix, 2);
            wrappingParts(1 << 16);
            enums(steps);
            eitherClass();
            heapOrTemporary(pairs);
            sizedWindow(1);
            sizedWindow(3);
            widerTerms();
        });
        show(0, () -> addRow(matrix, 3));
        show(LENGTH, () -> allPairs(pairs, 1003));
        pairs[1001] = null;
        pairs[2000] = null;
        show(LENGTH, () -> allPairs(pairs, 1001));
        show(0, () -> allPairs(pairs, 1003));
        show(2000, () -> heapOrTemporary(pairs));
        show(LENGTH - 7, () -> list(list, 7));
        show(500, () -> text("plain".repeat(100), 600));
        show(500, () -> text("wide\u20AC".repeat(100), 600));
        show(1001, () -> exact(Integer.MAX_VALUE - 1000));
        show(78, () -> validated(77));
    }
}

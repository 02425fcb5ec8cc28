// Loads that are safe only behind a test which not every iteration makes in the same place: none may run before it.
// expect: [.nodes[].methods_compiled] | add > 0
public class GuardedLoads {
    static final class Box {
        int value = 3;
        int[] items = {1, 2};
    }

    static int nullLeavesBothLoops(Box box, int n) {
        int total = 0;
        int steps = 0;
        for (int i = 0; i < n; i++) {
            while (true) {
                if (box == null) {
                    return -1;
                }
                if (++steps % 3 == 0) {
                    break;
                }
            }
            total += box.value;
        }
        return total;
    }

    static int nullStaysInInnerLoop(Box box, int n) {
        int total = 0;
        for (int i = 0; i < n; i++) {
            while (box == null) {
                if (++total > 2) {
                    return -1;
                }
            }
            total += box.value;
        }
        return total;
    }

    static int castInBothArms(Object object, int n) {
        int total = 0;
        for (int i = 0; i < n; i++) {
            Box box;
            if ((i & 1) == 0) {
                if (!(object instanceof Box)) {
                    return -1;
                }
                box = (Box) object;
            } else {
                box = (Box) object;
            }
            total += box.items.length;
        }
        return total;
    }

    /** That row `i * i` exists implies that row 0 does. */
    static int rangeFollowsFromAnother(int[][] rows, int n) {
        int total = 0;
        for (int i = 0; i < n; i++) {
            total += rows[i * i].length + rows[0].length;
        }
        return total;
    }

    public static void main(String[] args) throws InterruptedException {
        Box box = new Box();
        Object[] objects = {box, box, new long[] {1, 1, 1}};
        int[][][] matrices = new int[50][][];
        for (int i = 0; i < matrices.length; i++) {
            matrices[i] = new int[i % 2 * 5][2];
        }
        long[] totals = new long[4];
        for (int round = 0; round < 20; round++) {
            for (int call = 0; call < 5000; call++) {
                totals[0] += nullLeavesBothLoops(call % 4 == 0 ? null : box, 10);
                totals[1] += nullStaysInInnerLoop(call % 4 == 0 ? null : box, 10);
                totals[2] += castInBothArms(objects[call % 3], 10);
                totals[3] += rangeFollowsFromAnother(matrices[call % 50], call % 2 * 3);
            }
            Thread.sleep(10);
        }
        System.out.println(java.util.Arrays.toString(totals));
    }
}

// Loops whose iterations can be seen to share a place run in order, unless they only add integers to it. Their
// lookalikes do not.
// expect: [.regions[] | select(.name | contains(".shared")) | .backend] | length == 11 and all(. == "sequential")
// expect: [.regions[] | select(.name | contains(".summed")) | .backend] | length == 11 and all(. == $backend)
// expect: [.regions[] | select(.name | contains(".apart")) | .backend] | length == 9 and all(. == $backend)
// expect: region("sharedChoice").reason | test("line [0-9]+ may write the same place")
// expect: region("sharedSegments").reason | test("either loop")
import cojvm.Parallel;
import cojvm.Reduce;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

public class SharedPlaces {
    private static final int N = 6000;
    private static final int[] X = new Random(1).ints(N, 0, 8).toArray();

    private static int hits;
    private static boolean isFound;
    private @Reduce int field;
    private final @Reduce int[] arrayField = new int[1];

    static final class Total {
        int value;

        void add(int amount) {
            value += amount;
        }
    }

    static void summedCount() {
        for (@Parallel int i = 0; i < N; i++) if (X[i] > 3) hits++;
    }

    void summedFields() {
        for (@Parallel int i = 0; i < N; i++) if (X[i] > 3) field++;
        for (@Parallel int i = 0; i < N; i++) if (X[i] == 3) arrayField[0]++;
    }

    static void summedWrapper(@Reduce Total total) {
        for (@Parallel int i = 0; i < N; i++) if (X[i] > 3) total.add(i);
    }

    static void summedCapture(int[] out) {
        @Reduce int[] count = out;
        new Runnable() {
            @Override
            public void run() {
                summed();
            }

            void summed() {
                for (@Parallel int i = 0; i < N; i++) if (X[i] > 3) count[0]++;
            }
        }.run();
    }

    static void summedInInnerLoops(int[] out, int[] bins) {
        for (@Parallel int i = 0; i < N / 4; i++) for (int k = 0; k < 4; k++) out[k] += X[4 * i + k];
        for (@Parallel int i = 0; i < N; i++) for (int k = 1; k < X[i]; k *= 2) out[k % 3] += i;
        for (@Parallel int i = 0; i < N; i++) bins[X[i]]++;
    }

    static void sharedRows(int[][] rows) {
        for (@Parallel int i = 0; i < N; i++) for (int[] row : rows) row[1] += X[i];
    }

    static void sharedList(List<Total> totals) {
        for (@Parallel int i = 0; i < N; i++) for (int k = 0; k < totals.size(); k++) totals.get(k).add(X[i]);
    }

    static void sharedChoice(Total odd, Total even) {
        for (@Parallel int i = 0; i < N; i++) (X[i] % 2 == 0 ? even : odd).add(i);
    }

    static void sharedLastMatch(int[] out) {
        for (@Parallel int i = 0; i < N; i++) if (X[i] == 5) out[9] = i;
    }

    static void sharedScratch(int[] out, int[] scratch) {
        for (@Parallel int i = 0; i < N; i++) {
            for (int k = 0; k < scratch.length; k++) scratch[k] = X[i] * k;
            for (int value : scratch) out[i] += value;
        }
    }

    static void summedRow(int[] out) {
        for (@Parallel int y = 0; y < N / 100; y++) for (@Parallel int x = 0; x < 100; x++) if (X[y * 100 + x] > 3) out[y]++;
    }

    static void sharedByIndices(int[] out, int stride) {
        for (@Parallel int i = 0; i < N; i++) if (X[i] > 3) out[i * stride]++;
        for (@Parallel int i = 0; i < N - 3; i++) for (int k = 0; k < 3; k++) out[i + k] += X[i];
        for (@Parallel int i = 0; i < N; i++) out[i] -= out[40];
    }

    static void sharedPairs(int[] force) {
        for (@Parallel int i = 0; i < 300; i++) for (int j = i + 1; j < 300; j++) if (X[i] != X[j]) force[j] -= X[i];
    }

    static void summedClusters(Total[] totals, int[][] rows) {
        for (@Parallel int i = 0; i < N; i++) totals[X[i]].add(i);
        for (@Parallel int i = 0; i < N; i++) for (int k = 0; k < 8; k++) rows[X[i] % 3][k] += i;
    }

    static void sharedEnds(int[] out) {
        for (@Parallel int i = 0; i < N; i++) {
            if (i == 0) out[1] += 5;
            if (i == N - 1) out[1] *= 3;
        }
    }

    static void sharedSegments(int[] starts, int[] order, int[] out) {
        for (@Parallel int at : starts) {
            for (int end = at + 99; at < end; at++) out[order[at + 1]] += out[order[at]];
        }
    }

    static void apartFlag() {
        for (@Parallel int i = 0; i < N; i++) if (X[i] == 7) isFound = true;
    }

    static void apartEdges(int[] out) {
        for (@Parallel int i = 0; i < N; i++) {
            if (i == 0) out[0] = X[0];
            else if (i == N - 1) out[N - 1] = -1;
            else out[i] = X[i - 1] + X[i + 1];
        }
    }

    static void apartRanks(int[] out) {
        for (@Parallel int i = 0; i < 200; i++) {
            int rank = 0;
            for (int k = 0; k < 200; k++) if (X[k] < X[i] || X[k] == X[i] && k < i) rank++;
            out[rank] = i;
        }
    }

    static void apartBlocks(int[] out) {
        for (@Parallel int block = 0; block < N / 64 + 1; block++) {
            for (int i = block * 64; i < N && i < block * 64 + 64; i++) out[i] += block;
        }
    }

    static void apartPadded(int[] out, int width) {
        for (@Parallel int y = 0; y < 50; y++) for (int x = 0; x < 64; x++) if (x < width && X[y + x] > 2) out[y * width + x]++;
    }

    static void apartInRows(int[][] rows) {
        for (@Parallel int i = 0; i < 24; i++) rows[i / 8][i % 8] += i;
    }

    static long apartElements(Total[] totals) {
        @Reduce long sum = 0;
        for (@Parallel Total total : totals) total.add(2);
        for (@Parallel long value : X) sum += value;
        return sum;
    }

    /** The mark on k is about the outer loop. */
    static void apartSecondVariable(int[] order, int[] out) {
        for (@Parallel int i = 0, k; i < N / 2000; i++) {
            for (k = 1; k < 2000; k++) out[order[i * 2000 + k]] += out[order[i * 2000 + k - 1]];
        }
    }

    public static void main(String[] args) {
        int[] out = new int[N];
        int[] order = new int[N];
        Arrays.setAll(order, i -> N - 1 - i);
        int[][] rows = new int[3][8];
        Total[] totals = new Total[500];
        Arrays.setAll(totals, i -> new Total());
        SharedPlaces places = new SharedPlaces();
        Runnable[] loops = {SharedPlaces::summedCount, places::summedFields, () -> summedWrapper(totals[0]), () -> summedCapture(out),
            () -> summedInInnerLoops(out, rows[1]), () -> sharedRows(rows),
            () -> sharedList(new ArrayList<>(List.of(totals[1], totals[2]))),
            () -> sharedChoice(totals[3], totals[4]), () -> sharedLastMatch(out), () -> sharedScratch(out, rows[0]), () -> summedRow(out),
            () -> sharedByIndices(out, 0), () -> sharedEnds(out), () -> sharedSegments(new int[] {0, 100, 200}, order, out),
            () -> sharedPairs(out), () -> summedClusters(totals, rows), () -> apartPadded(out, 40), () -> apartInRows(rows),
            SharedPlaces::apartFlag, () -> apartEdges(out), () -> apartRanks(out), () -> apartBlocks(out),
            () -> hits += apartElements(totals), () -> apartSecondVariable(order, out)};
        for (Runnable loop : loops) {
            loop.run();
            System.out.println(hits + " " + isFound + " " + places.field + " " + places.arrayField[0] + " " + Arrays.hashCode(out) + " "
                    + Arrays.deepHashCode(rows) + " " + Arrays.stream(totals).mapToInt(total -> total.value).reduce(0, (a, b) -> a * 31 + b));
        }
    }
}

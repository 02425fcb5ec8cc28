// Loops that no GPU can run use the cores of all nodes, unless their iterations can be seen to share something.
// expect: [.regions[] | select(.name | contains(".apart")) | .backend == "host" and .plain_launches > 0] | length == 7 and all
// expect: [.regions[] | select(.name | contains(".shared")) | .backend] | length == 8 and all(. == "sequential")
// expect: region("apartLabels").nodes == (.nodes | length)
// expect: region("neverCalled") | .entries == 0 and (.marks | length == 2)
// expect: region("strayMark").reason | test("no loop advances")
import cojvm.Parallel;
import cojvm.Reduce;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

public class PlainLoops {
    private static final int N = 3001;
    private static final String[] LABELS = new String[N];

    static final class Late {
        static final Pattern DIGITS = Pattern.compile("[0-9]+");
    }

    static final class Cell {
        String text;
    }

    static void apartLabels() {
        for (@Parallel int i = N - 1; i >= 0; i--) {
            switch (i % 3) {
                case 0 -> LABELS[i] = "item-" + i;
                case 1 -> LABELS[i] = String.format("%d", i);
                default -> LABELS[i] = BigInteger.TEN.pow(i % 12).toString();
            }
        }
    }

    static String apartReductions(AtomicLong total) {
        int errors = 0;
        @Reduce double halves = 0;
        int longest = -1;
        int where = -1;
        boolean isFound = false;
        for (@Parallel int i = 0; i < N; i++) {
            try {
                total.addAndGet(Integer.parseInt(LABELS[i]));
            } catch (NumberFormatException e) {
                errors++;
            }
            int length = LABELS[i].strip().length();
            halves += length / 2.0;
            if (length > longest) {
                longest = length;
                where = i;
            }
            if (LABELS[i].endsWith("77")) isFound = true;
        }
        return errors + " " + halves + " " + longest + " " + where + " " + isFound + " " + total;
    }

    static void apartList(List<Cell> cells) {
        for (@Parallel Cell cell : cells) cell.text += "!";
    }

    static int apartFirstUse() {
        int numbers = 0;
        for (@Parallel int i = 0; i < N; i++) numbers += Late.DIGITS.matcher(LABELS[i]).matches() ? 1 : 0;
        return numbers;
    }

    static void apartLambda(long[] out) {
        for (@Parallel int i = 0; i < N; i++) {
            int factor = i;
            out[i] = IntStream.range(0, 9).mapToLong(k -> k * factor).sum();
        }
    }

    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    static void apartRecursion(long[] out) {
        for (@Parallel long i = 0; i < N; i += 2) out[(int) i] = fibonacci((int) i % 15);
    }

    static void apartFailing(long[] out, int from) {
        for (@Parallel int i = 0; i < N; i++) out[i] = Long.parseLong(i < from ? "5" : "x" + i);
    }

    static void shared(List<Integer> list, Map<String, Integer> map, StringBuilder text, Random random, int[] counts, List<List<Integer>> groups) {
        for (@Parallel int i = 0; i < N; i++) if (LABELS[i].endsWith("777")) list.add(i);
        for (@Parallel int i = 0; i < N; i++) map.merge(LABELS[i].substring(0, 1), 1, Integer::sum);
        for (@Parallel int i = 0; i < N; i++) text.append(i % 10);
        for (@Parallel int i = 0; i < N; i++) LABELS[i] += random.nextInt(9);
        for (@Parallel int i = 0; i < N; i++) counts[LABELS[i].toUpperCase().length()]++;
        for (@Parallel int i = 1; i < N; i++) LABELS[i] = LABELS[i - 1].substring(0, 1) + i;
        for (@Parallel int i = 0; i < N; i++) if (i % 1000 == 0) System.out.println(i);
        for (@Parallel int i = 0; i < N; i++) IntStream.range(0, 2).forEach(k -> groups.get(k).add(k));
    }

    static void neverCalled(int[][] rows) {
        for (@Parallel int y = 0; y < 9; y++) {
            for (@Parallel int x = 0; x < 9; x++) rows[y][x] = 1;
        }
    }

    static int strayMark() {
        @Parallel int length = LABELS.length;
        return length;
    }

    public static void main(String[] args) {
        long[] out = new long[N];
        List<Cell> cells = new ArrayList<>();
        for (int i = 0; i < N; i++) cells.add(new Cell());
        for (int round = 0; round < 3; round++) {
            apartLabels();
            apartList(cells);
            apartLambda(out);
            apartRecursion(out);
            System.out.println(Arrays.hashCode(LABELS) + " " + apartReductions(new AtomicLong()) + " " + apartFirstUse() + " "
                    + cells.stream().map(cell -> cell.text).distinct().toList() + " " + Arrays.hashCode(out));
        }
        apartFailing(out, N);
        try {
            apartFailing(out, 2500);
        } catch (NumberFormatException e) {
            System.out.println(e + " " + Arrays.asList(e.getStackTrace()));
        }

        List<Integer> list = new ArrayList<>();
        Map<String, Integer> map = new HashMap<>();
        StringBuilder text = new StringBuilder();
        int[] counts = new int[N];
        List<List<Integer>> groups = List.of(new ArrayList<>(), new ArrayList<>());
        shared(list, map, text, new Random(1), counts, groups);
        System.out.println(list + " " + map + " " + text.toString().hashCode() + " " + Arrays.hashCode(LABELS) + " " + Arrays.hashCode(counts)
                + " " + groups.hashCode() + " " + strayMark());
    }
}

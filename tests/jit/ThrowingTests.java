// The program's own tests of an index, as in String.charAt, are hoisted like range checks. A loop that will fail one
// must still do all that comes before.
// expect: [.nodes[].methods_compiled] | add > 3
public class ThrowingTests {
    private interface Loop {
        void run(String text, int from, int to);
    }

    private static final int[] EDGES = {0, 1, -1, 19, 20, 21, Integer.MAX_VALUE, Integer.MIN_VALUE};
    private static long sum;

    static int checked(int index, int limit) {
        if (index < 0 || index >= limit) {
            throw new IndexOutOfBoundsException(index);
        }
        return index;
    }

    static void chars(String text, int from, int to) {
        for (int i = from; i < to; i++) {
            sum = sum * 31 + text.charAt(i);
        }
    }

    static void pairsBackwards(String text, int from, int to) {
        for (int i = to - 1; i > from; i--) {
            sum = sum * 31 + text.charAt(i) - text.charAt(i - 1);
        }
    }

    static void underLimit(String text, int from, int limit) {
        for (int i = 0; i < text.length(); i++) {
            sum = sum * 31 + checked(from + i, limit);
        }
    }

    static void onlyBelow(String text, int from, int limit) {
        for (int i = 0; i < text.length(); i++) {
            if (from + i >= limit) {
                throw new IllegalStateException("at " + i);
            }
            sum = sum * 31 + i;
        }
    }

    static void check(Loop loop, String text) {
        for (int round = 0; round < 20_000; round++) {
            loop.run(text, 0, text.length());
        }
        for (int from : EDGES) {
            for (int to : EDGES) {
                try {
                    loop.run(text, from, to);
                } catch (RuntimeException e) {
                    sum += e.toString().hashCode();
                }
            }
        }
        System.out.println(sum);
    }

    public static void main(String[] args) {
        String narrow = "abcdefghijklmnopqrst";
        check(ThrowingTests::chars, narrow);
        check(ThrowingTests::pairsBackwards, narrow.replace('k', '\u1234'));
        check(ThrowingTests::underLimit, narrow);
        check(ThrowingTests::onlyBelow, narrow);
    }
}

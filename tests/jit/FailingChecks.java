// Checks that fail often. The right handler runs, whether or not it looks at the exception, which keeps its message and
// its stack trace.
// expect: [.nodes[].methods_compiled] | add > 3
import java.util.function.IntUnaryOperator;

public class FailingChecks {
    private static final int ROUNDS = 60_000;
    private static final int[][] ROWS = {{1, 2, 3}, null, {0, 5}, {}};
    private static final Object[] THINGS = {"a", 1, null, "bc"};
    private static final Object LOCK = new Object();
    private static int finallyRuns;

    static int element(int i) {
        return 100 / ROWS[i & 3][i % 3];
    }

    static synchronized int lockedElement(int i) {
        return element(i);
    }

    static int byKind(int i) {
        int stage = 1;
        try {
            try {
                stage += element(i);
                stage += ((String) THINGS[i / 5 & 3]).length();
                stage += new int[i % 11 - 1].length;
                Object[] strings = new String[1];
                strings[0] = THINGS[i / 7 & 3];
            } catch (IllegalStateException | NullPointerException e) {
                return stage + 1000;
            } catch (IndexOutOfBoundsException e) {
                return stage + element(i + 2);
            }
        } catch (ArithmeticException e) {
            return stage + 3000;
        } catch (ClassCastException e) {
            return stage + 4000;
        } catch (RuntimeException e) {
            return stage + 5000;
        }
        return stage;
    }

    static int pastCleanUps(int i) {
        try {
            if (i % 5 == 0) {
                return lockedElement(i);
            }
            synchronized (LOCK) {
                return element(i);
            }
        } catch (RuntimeException e) {
            return Thread.holdsLock(LOCK) || Thread.holdsLock(FailingChecks.class) ? -2 : -1;
        } finally {
            finallyRuns++;
        }
    }

    static int looking(int i) {
        try {
            return element(i);
        } catch (RuntimeException e) {
            return i % 97 == 0 ? (e + " " + e.getStackTrace()[0] + e.getStackTrace()[1]).hashCode() : 0;
        }
    }

    static int inLoop(int i) {
        int sum = 0;
        for (int k = -1; k < 4; k++) {
            try {
                sum += ROWS[0][k] + i;
            } catch (ArrayIndexOutOfBoundsException e) {
                sum ^= k;
            }
        }
        return sum;
    }

    static void run(String name, IntUnaryOperator body) {
        long sum = 0;
        for (int i = 0; i < ROUNDS; i++) {
            sum = sum * 31 + body.applyAsInt(i);
        }
        System.out.println(name + " " + sum);
    }

    public static void main(String[] args) {
        run("by kind", FailingChecks::byKind);
        run("past clean-ups", FailingChecks::pastCleanUps);
        run("looking", FailingChecks::looking);
        run("in a loop", FailingChecks::inLoop);
        System.out.println(finallyRuns);
    }
}

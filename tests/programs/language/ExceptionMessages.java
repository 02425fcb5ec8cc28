// The VM's own exceptions carry the stock messages, which programs print and log.
import java.lang.reflect.Array;
import java.util.List;

public class ExceptionMessages {
    static ExceptionMessages shared;
    ExceptionMessages next;
    long[][] rows = new long[2][];
    int count;

    static String nothing(Object first, String[] second, StringBuilder third) {
        return null;
    }

    static int lengthOf(long unused, String text) {
        return text.length();
    }

    int viaThis(int row) {
        return (int) rows[row][0];
    }

    static Object sameAs(Object value) {
        return value;
    }

    public static void main(String[] args) throws InterruptedException {
        ExceptionMessages one = new ExceptionMessages();
        ExceptionMessages none = null;
        int[] indices = {1};
        List<Elsewhere.Body> failures = List.of(
                () -> lengthOf(1, null),
                () -> one.viaThis(1),
                () -> one.rows[indices[0]][300] = 2,
                () -> shared.count++,
                () -> one.next.next = one,
                () -> nothing(null, null, null).charAt(0),
                () -> ((List<?>) sameAs(null)).size(),
                () -> sameAs((one.count > 0 ? one : none).count),
                () -> sameAs(((byte[]) sameAs(null)).length),
                () -> {
                    synchronized (none) {
                        one.count++;
                    }
                },
                () -> {
                    throw null;
                },
                () -> {
                    throw new NullPointerException();
                },
                () -> sameAs((Integer) sameAs("text")),
                () -> sameAs((String[]) sameAs(one)),
                () -> sameAs(indices[-1]),
                () -> sameAs(new int[one.count - 3]),
                () -> sameAs(5L / one.count),
                () -> ((Object[]) new String[1])[0] = 1,
                () -> System.arraycopy(indices, 0, new long[1], 0, 1),
                () -> System.arraycopy(indices, 0, indices, 1, 1),
                () -> System.arraycopy(indices, -1, indices, 0, 1),
                () -> System.arraycopy(indices, 0, indices, 0, -1),
                () -> System.arraycopy("text", 0, indices, 0, 0),
                () -> System.arraycopy(new Object[] {1}, 0, new String[1], 0, 1),
                () -> Array.setLong(indices, 0, 1),
                () -> Array.get("text", 0),
                () -> Class.forName("no.Such"),
                () -> Class.forName("no.Such", false, null),
                () -> one.clone(),
                () -> one.notify(),
                () -> Thread.sleep(-1),
                () -> String.class.getMethod("length").invoke(one),
                () -> String.class.getMethod("charAt", int.class).invoke("text", 1L),
                () -> sameAs(new long[Integer.MAX_VALUE]));
        Elsewhere.run(() -> failures.forEach(Elsewhere::showFailure));
    }
}

// A cast that has seen only null is not linked. Compiled code must not leave at each null, nor miss the first object.
// expect: [.nodes[].cold_exits] | add < 2000
public class NullCasts {
    private static class Late {
        int value = 7;
    }

    private static final class Later extends Late {
    }

    static int valueOf(Object thing) {
        Late late = (Late) thing;
        return (late == null ? 1 : late.value) + (thing instanceof Later ? 100 : 0);
    }

    static long sum(Object[] things, int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) {
            sum += valueOf(things[i % things.length]);
        }
        return sum;
    }

    public static void main(String[] args) {
        System.out.println(sum(new Object[1], 20_000_000));
        System.out.println(sum(new Object[] {null, new Late()}, 10));
        System.out.println(sum(new Object[] {new Later(), null}, 10));
        try {
            sum(new Object[] {null, "text"}, 10);
        } catch (ClassCastException e) {
            System.out.println("no cast");
        }
    }
}

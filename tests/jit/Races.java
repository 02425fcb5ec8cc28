// A read that races with writes gives a value that was written, also where code changes one byte of it or copies in a loop.
// expect: [.nodes[].methods_compiled] | add > 0
public class Races {
    private static final long FIRST = 0x1111_1111_1111_1000L;
    private static final long SECOND = 0x2222_2222_2222_2000L;
    private static final long BIT = 0x100;

    /** Its writes keep the accesses on either side apart. */
    private static volatile int fence;
    private long field = FIRST;
    private final long[] source = new long[300];
    private final long[] copy = new long[300];

    static boolean wasWritten(long value) {
        return value == 0 || (value & ~BIT) == FIRST || (value & ~BIT) == SECOND;
    }

    void write(long value) {
        field = value;
        for (int i = 0; i < source.length; i += 7) {
            source[i] = value;
        }
    }

    void setBit() {
        field |= BIT;
    }

    int countBlends() {
        int blends = 0;
        for (int i = 0; i < source.length; i++) {
            copy[i] = source[i];
        }
        for (long value : copy) {
            fence = 0;
            setBit();
            fence = 0;
            blends += wasWritten(value) && wasWritten(field) ? 0 : 1;
        }
        return blends;
    }

    public static void main(String[] args) throws InterruptedException {
        Races races = new Races();
        Thread writer = new Thread(() -> {
            for (int i = 0; !Thread.currentThread().isInterrupted(); i++) {
                races.write(i % 2 == 0 ? FIRST : SECOND);
            }
        });
        writer.start();
        int blends = 0;
        for (int round = 0; round < 20_000; round++) {
            blends += races.countBlends();
        }
        writer.interrupt();
        writer.join();
        System.out.println("blends " + blends);
    }
}

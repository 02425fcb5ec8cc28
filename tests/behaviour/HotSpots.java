import java.util.concurrent.locks.LockSupport;

/** Two threads on two nodes take turns at one lock and one array. The tests look for the marked lines. */
public class HotSpots {
    static final class Turnstile {
        int turn;
    }

    private static final int ROUNDS = 150;
    private static final int STRIDE = 4096;
    private static final Turnstile TURNSTILE = new Turnstile();
    private static final short[] SHARED = new short[8 * STRIDE];

    private static void touch(short[] values, int end) {
        for (int i = 0; i < end; i += STRIDE) {
            values[i]++; // hot array
        }
    }

    private static void play(int id) throws InterruptedException {
        short[] own = new short[1];
        for (int round = 0; round < ROUNDS; round++) {
            for (int warmUp = 0; warmUp < 500; warmUp++) {
                touch(own, own.length);
            }
            synchronized (TURNSTILE) { // hot lock
                while (TURNSTILE.turn != id) {
                    TURNSTILE.wait();
                }
                touch(SHARED, SHARED.length);
                TURNSTILE.turn = 1 - id;
                TURNSTILE.notify();
            }
            // A player whose turn has always come would otherwise never wait.
            LockSupport.parkNanos(1_000_000);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread second = new Thread(() -> Elsewhere.showFailure(() -> play(1)), "second \"player\"");
        second.start();
        play(0);
        second.join();
        System.gc();
        System.out.println(SHARED[0]);
    }
}

import java.time.Instant;

/** Threads on several nodes take turns to read the date. */
public class Dates {
    static Instant latest = Instant.now();
    static int stepsBack;

    static synchronized void read() {
        stepsBack += System.currentTimeMillis() < latest.toEpochMilli() ? 1 : 0;
        Instant now = Instant.now();
        stepsBack += now.isBefore(latest) ? 1 : 0;
        latest = now;
    }

    public static void main(String[] args) throws InterruptedException {
        Elsewhere.inThreads(3, id -> {
            for (int turn = 0; turn < 200; turn++) {
                read();
            }
        });
        long error = Math.abs(latest.getEpochSecond() - Long.parseLong(args[0]));
        System.out.println(stepsBack + " steps back, " + (error < 1000 ? "on time" : "wrong"));
    }
}

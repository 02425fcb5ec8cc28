/** Runs test code in a new thread, which on a cluster is placed away from the main thread's node. */
public final class Elsewhere {
    private Elsewhere() {
    }

    /** Test code. */
    public interface Body {
        void run() throws Throwable;
    }

    public static void run(Body body) throws InterruptedException {
        inThreads(1, id -> body.run());
    }

    /** Test code that is told its thread's number. */
    public interface NumberedBody {
        void run(int id) throws Throwable;
    }

    /** Waits for all the threads. If one throws, the program ends with status 99. */
    public static void inThreads(int count, NumberedBody body) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int t = 0; t < count; t++) {
            int id = t;
            threads[t] = new Thread(() -> {
                try {
                    body.run(id);
                } catch (Throwable failure) {
                    failure.printStackTrace();
                    System.exit(99);
                }
            });
            threads[t].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    /** Prints what the body throws, with its message. */
    public static void showFailure(Body body) {
        try {
            body.run();
            System.out.println("no exception");
        } catch (Throwable failure) {
            System.out.println(failure);
        }
    }
}

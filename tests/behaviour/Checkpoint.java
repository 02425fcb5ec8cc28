import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import sun.misc.Signal;

/**
 * Runs until the file NAME.finish exists, and logs to NAME.log. Its handlers of SIGUSR1 and SIGUSR2 log the signal. Its
 * shutdown hook needs all nodes, and logs "saved 120000" at its end; with a second argument it first takes so many
 * milliseconds.
 */
public class Checkpoint {
    private static final int THREADS = 6;
    private static final long[][] STATE = new long[THREADS][];

    private static void log(String name, String line) {
        try {
            Files.writeString(Path.of(name + ".log"), line + "\n", StandardOpenOption.CREATE,
                    StandardOpenOption.APPEND);
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static void save(String name, long delay) {
        try {
            Thread.sleep(delay);
            Elsewhere.inThreads(THREADS, id -> Arrays.setAll(STATE[id], i -> STATE[id][i] + 1));
        } catch (InterruptedException failure) {
            throw new IllegalStateException(failure);
        }
        log(name, "saved " + Arrays.stream(STATE).flatMapToLong(Arrays::stream).sum());
    }

    public static void main(String[] args) throws InterruptedException {
        String name = args[0];
        long delay = args.length > 1 ? Long.parseLong(args[1]) : 0;
        Elsewhere.inThreads(THREADS, id -> Arrays.fill(STATE[id] = new long[10_000], 1));
        Signal.handle(new Signal("USR1"), signal -> log(name, signal.getName()));
        Signal.handle(new Signal("USR2"), signal -> log(name, signal.getName()));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> save(name, delay)));
        log(name, "ready");
        while (!Files.exists(Path.of(name + ".finish"))) {
            Thread.sleep(20);
        }
    }
}

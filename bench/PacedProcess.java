import java.io.BufferedReader;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A warm {@link Workload} in a process of its own, which is idle but for the rounds that it is asked for. */
final class PacedProcess {
    private final List<String> command;
    private final Process process;
    private final BufferedReader output;

    /** Returns once the process has warmed up. It ends by itself if this one does, since its input ends. */
    PacedProcess(List<String> command) throws IOException {
        this.command = command;
        process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        output = process.inputReader();
        nextLine();
    }

    double millisOfOneRound() throws IOException {
        process.getOutputStream().write('\n');
        process.getOutputStream().flush();
        return Double.parseDouble(nextLine());
    }

    /** Ends the process, and returns its last line. */
    String finish() throws IOException {
        process.getOutputStream().close();
        String line = nextLine();
        if (process.onExit().orTimeout(Compare.TIME_LIMIT_MINUTES, TimeUnit.MINUTES).join().exitValue() != 0) {
            throw failure();
        }
        return line;
    }

    private String nextLine() throws IOException {
        CompletableFuture<String> line = new CompletableFuture<>();
        line.orTimeout(Compare.TIME_LIMIT_MINUTES, TimeUnit.MINUTES).exceptionally(late -> {
            process.destroy();
            return null;
        });
        line.complete(output.readLine());
        if (line.join() == null) {
            throw failure();
        }
        return line.join();
    }

    private IllegalStateException failure() {
        return new IllegalStateException("failed: " + String.join(" ", command));
    }
}

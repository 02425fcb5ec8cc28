// expect: any(.traffic.calls[]; (.name | test("^java.io.FileInputStream.read0 at RemoteReads.count")) and .remote_calls > 2000)
// expect: all(.traffic.lines[]; .name | test("^(java|jdk|sun)[.]") | not)
// expect: .time[0].barrier == 0 and .time[0].idle > 0
// A worker reads without a buffer. The statistics name the native and the line, and main's join is no imbalance.

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

public class RemoteReads {
    private static int count(Path file) {
        try (InputStream in = new FileInputStream(file.toFile())) {
            int bytes = 0;
            while (in.read() >= 0) {
                bytes++;
            }
            return bytes;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static void main(String[] args) throws Exception {
        Path file = Files.write(Files.createTempFile("reads", null), new byte[2000]);
        Thread worker = new Thread(() -> System.out.println(count(file)));
        worker.start();
        worker.join();
        Files.delete(file);
    }
}

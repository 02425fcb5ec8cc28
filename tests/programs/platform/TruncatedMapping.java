// Touching a mapped file beyond its end throws InternalError, sooner or later, and the mapping works again afterwards.
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

public class TruncatedMapping {
    static final int SIZE = 1 << 16;

    static void touch(String what, Runnable access) throws InterruptedException {
        try {
            access.run();
            for (int pause = 0; pause < 100; pause++) {
                Thread.sleep(1);
            }
            System.out.println(what + ": nothing");
        } catch (InternalError error) {
            System.out.println(what + ": InternalError");
        }
    }

    static void shrinkAndGrow(FileChannel.MapMode mode) throws Exception {
        Path path = Files.createTempFile("mapped", null);
        try (RandomAccessFile file = new RandomAccessFile(path.toFile(), "rw")) {
            Files.delete(path);
            file.setLength(SIZE);
            ByteBuffer mapped = file.getChannel().map(mode, 0, SIZE);
            file.setLength(0);
            touch("read", () -> mapped.getLong(SIZE / 2));
            touch("write", () -> mapped.put(SIZE / 4, (byte) 1));
            touch("copy", () -> mapped.get(0, new byte[SIZE]));
            file.seek(SIZE / 2);
            file.writeLong(42);
            System.out.println(mapped.getLong(SIZE / 2));
        }
    }

    public static void main(String[] args) throws Exception {
        shrinkAndGrow(FileChannel.MapMode.READ_WRITE);
        Elsewhere.run(() -> shrinkAndGrow(FileChannel.MapMode.PRIVATE));
    }
}

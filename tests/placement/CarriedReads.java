// expect: .nodes[0].page_fetches < 500 and .nodes[1].remote_calls < 6500
// Bytes that a worker reads come with the call, and each unusual read ends as on the stock VM.

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.Pipe;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Callable;

public class CarriedReads {
    private static void show(Callable<Integer> read) {
        try {
            System.out.println(read.call());
        } catch (Exception e) {
            System.out.println(e);
        }
    }

    private static void read(Path file) throws IOException {
        byte[] buffer = new byte[1000];
        InputStream in = new FileInputStream(file.toFile());
        long hash = 0;
        for (int count; (count = in.read(buffer, 7, 990)) >= 0; buffer[0]++) {
            hash = 31 * hash + count + Arrays.hashCode(buffer);
        }
        System.out.println(hash);
        show(() -> in.read(buffer, 0, 0));
        show(() -> in.read(buffer, 1, 1000));
        show(() -> in.read(buffer, -1, 1));
        show(() -> in.read(null, 0, 1));
        in.close();
        try (RandomAccessFile reopened = new RandomAccessFile(file.toFile(), "r")) {
            show(() -> in.read(buffer));
            reopened.seek(reopened.length() - 10);
            show(() -> reopened.read(buffer) * Arrays.hashCode(buffer));
            show(() -> reopened.read(buffer));
        }
    }

    private static void readThroughChannel(Path file) throws IOException {
        FileChannel channel = FileChannel.open(file);
        ByteBuffer onHeap = ByteBuffer.allocate(1000);
        long hash = 0;
        while (channel.read(onHeap.clear()) >= 0) {
            hash = 31 * hash + Arrays.hashCode(onHeap.array());
        }
        System.out.println(hash);
        ByteBuffer direct = ByteBuffer.allocateDirect(1000);
        show(() -> channel.read(direct, 12_345));
        direct.put(3, (byte) 0).flip().get(onHeap.array());
        System.out.println(Arrays.hashCode(onHeap.array()));
        show(() -> channel.read(direct.clear(), channel.size()));
        channel.close();
        show(() -> channel.read(onHeap.clear()));
        try (FileChannel folder = FileChannel.open(file.getParent())) {
            show(() -> folder.read(onHeap));
        }
        Pipe pipe = Pipe.open();
        pipe.source().configureBlocking(false);
        show(() -> pipe.source().read(onHeap));
    }

    public static void main(String[] args) throws Exception {
        byte[] content = new byte[2_000_000];
        new Random(1).nextBytes(content);
        Path file = Files.write(Files.createTempFile("reads", null), content);
        Thread worker = new Thread(() -> {
            try {
                read(file);
                readThroughChannel(file);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
        worker.start();
        worker.join();
        Files.delete(file);
    }
}

// expect: .nodes[1].remote_calls < 20000
// A worker reads a mapped file and a direct buffer from copies, which never hide a write that it must see.

import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.SynchronousQueue;

public class CachedRawMemory {
    private static final int ROUNDS = 100;

    private static void scan(ByteBuffer map) {
        long sum = 0;
        for (int index = 0; index < map.limit(); index++) {
            sum += map.get(index);
        }
        for (int index = 0; index + Long.BYTES <= map.limit(); index += 13) {
            sum += map.getLong(index);
        }
        byte[] all = new byte[map.limit()];
        map.get(0, all);
        System.out.println(sum + " " + Arrays.hashCode(all));
    }

    private static void answer(ByteBuffer buffer, SynchronousQueue<Integer> turns) throws InterruptedException {
        int stale = 0;
        for (int round = 0; round < ROUNDS; round++) {
            int asked = turns.take();
            stale += buffer.getInt(0) == asked ? 0 : 1;
            buffer.putInt(4, asked);
            stale += buffer.getInt(4) == asked ? 0 : 1;
            buffer.put(8, new byte[] {(byte) asked});
            stale += buffer.get(8) == (byte) asked ? 0 : 1;
            turns.put(stale);
        }
        while (buffer.get(12) == 0) {
            Thread.sleep(1);
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] data = new byte[300_001];
        new Random(1).nextBytes(data);
        Path file = Files.write(Files.createTempFile("scan", null), data);
        ByteBuffer map;
        try (FileChannel channel = FileChannel.open(file)) {
            map = channel.map(FileChannel.MapMode.READ_ONLY, 0, data.length);
        }
        Files.delete(file);
        ByteBuffer buffer = ByteBuffer.allocateDirect(16);
        SynchronousQueue<Integer> turns = new SynchronousQueue<>();
        Thread worker = new Thread(() -> {
            scan(map);
            try {
                answer(buffer, turns);
            } catch (InterruptedException e) {
                throw new AssertionError(e);
            }
        });
        worker.start();
        int stale = 0;
        for (int round = 1; round <= ROUNDS; round++) {
            buffer.putInt(0, round);
            turns.put(round);
            stale += turns.take() + (buffer.getInt(4) == round ? 0 : 1);
        }
        Thread.sleep(20);
        buffer.put(12, (byte) 1);
        worker.join();
        System.out.println("stale reads: " + stale);
    }
}

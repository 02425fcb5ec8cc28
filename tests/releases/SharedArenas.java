// options: --enable-preview
// spread
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** Segments that several threads use, and arenas that are closed under them. */
public class SharedArenas {
    /** Returns only by an exception. The memory is large enough to be unmapped when it is freed. */
    static long readForEver(MemorySegment segment, CountDownLatch hot) {
        long sum = 0;
        for (long i = 0; ; i++) {
            sum += segment.get(JAVA_LONG, (i & 63) * 8);
            if (i == 300_000) hot.countDown();
            if (sum < 0) return sum;
        }
    }

    static void closeUnderReaders(ExecutorService pool) throws Exception {
        Arena arena = Arena.ofShared();
        MemorySegment segment = arena.allocate(40 << 20, 8);
        CountDownLatch hot = new CountDownLatch(2);
        List<Future<Long>> readers = List.of(pool.submit(() -> readForEver(segment, hot)), pool.submit(() -> readForEver(segment, hot)));
        hot.await();
        while (segment.scope().isAlive()) {
            try {
                arena.close();
            } catch (IllegalStateException e) {
                Thread.yield(); // The stock VM of Java 21 refuses while it finds an access under way.
            }
        }
        for (Future<Long> reader : readers) {
            try {
                reader.get();
            } catch (ExecutionException e) {
                System.out.println(e.getCause().getClass().getName());
            }
        }
    }

    static void mappedFile(ExecutorService pool) throws Exception {
        Path file = Files.createTempFile("segments", null);
        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE);
                Arena arena = Arena.ofShared()) {
            MemorySegment mapped = channel.map(FileChannel.MapMode.READ_WRITE, 0, 8192, arena);
            List<Callable<Object>> writers = new ArrayList<>();
            for (int i = 0; i < 4; i++) {
                MemorySegment slice = mapped.asSlice(i * 2048L, 2048);
                byte value = (byte) (i + 1);
                writers.add(() -> slice.fill(value));
            }
            for (Future<Object> writer : pool.invokeAll(writers)) writer.get();
            mapped.force();
            System.out.println(mapped.elements(JAVA_INT).parallel().mapToLong(element -> element.get(JAVA_INT, 0)).sum());
        }
        System.out.println(Arrays.hashCode(Files.readAllBytes(file)));
        Files.delete(file);
    }

    public static void main(String[] args) throws Exception {
        try (ExecutorService pool = Executors.newFixedThreadPool(2); Arena confined = Arena.ofConfined()) {
            closeUnderReaders(pool);
            mappedFile(pool);
            MemorySegment own = confined.allocate(8);
            System.out.println(pool.submit(() -> {
                try {
                    return own.get(JAVA_BYTE, 0);
                } catch (WrongThreadException e) {
                    return e.getMessage();
                }
            }).get());
        }
    }
}

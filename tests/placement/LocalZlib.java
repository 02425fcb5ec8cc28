// expect: .nodes[1].remote_calls < 1500
// A worker's thousands of calls to zlib stay on its node. Its streams also work with direct buffers, and for others.

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.zip.DataFormatException;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

public class LocalZlib {
    private static final byte[] TEXT = new byte[300_000];
    private static final byte[] DICTIONARY = {'a', 'b', 'c', 'd', 'a', 'a', 'b', 'b'};

    private static ByteBuffer buffer(boolean isDirect, int size) {
        return isDirect ? ByteBuffer.allocateDirect(size) : ByteBuffer.allocate(size);
    }

    private static ByteBuffer filled(boolean isDirect, byte[] bytes) {
        return buffer(isDirect, bytes.length).put(bytes).flip();
    }

    private static void drain(ByteBuffer buffer, ByteArrayOutputStream to) {
        byte[] bytes = new byte[buffer.flip().remaining()];
        buffer.get(bytes).clear();
        to.writeBytes(bytes);
    }

    private static String roundTrip(boolean fromDirect, boolean toDirect, int step) throws DataFormatException {
        ByteBuffer output = buffer(toDirect, step);
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        Deflater deflater = new Deflater();
        deflater.setLevel(3);
        deflater.deflate(output);
        deflater.setDictionary(filled(fromDirect, DICTIONARY));
        deflater.setInput(filled(fromDirect, TEXT));
        deflater.finish();
        while (!deflater.finished()) {
            deflater.deflate(output);
            drain(output, packed);
        }
        ByteArrayOutputStream unpacked = new ByteArrayOutputStream();
        Inflater inflater = new Inflater();
        inflater.setInput(filled(fromDirect, packed.toByteArray()));
        while (!inflater.finished()) {
            if (inflater.inflate(output) == 0 && inflater.needsDictionary()) {
                inflater.setDictionary(filled(fromDirect, DICTIONARY));
            }
            drain(output, unpacked);
        }
        String summary = Arrays.hashCode(packed.toByteArray()) + " " + deflater.getAdler() + " "
                + inflater.getBytesRead() + " " + Arrays.equals(unpacked.toByteArray(), TEXT);
        deflater.end();
        inflater.end();
        return summary;
    }

    private static String failures() {
        Inflater inflater = new Inflater(true);
        inflater.setInput(new byte[] {1, 2, 0, -3, -1, 'o', 'k', 9});
        StringBuilder report = new StringBuilder();
        try {
            report.append(inflater.inflate(new byte[9])).append(' ').append(inflater.getRemaining());
            inflater.reset();
            inflater.setInput(new byte[] {0, 2, 0, -3, -1, 'o', 'k', 7, 7});
            inflater.inflate(new byte[9]);
        } catch (DataFormatException e) {
            report.append(' ').append(e).append(' ').append(inflater.getBytesWritten());
        }
        for (Runnable misuse : new Runnable[] {() -> new Deflater(12), () -> new Inflater().setDictionary(TEXT)}) {
            try {
                misuse.run();
            } catch (IllegalArgumentException e) {
                report.append(' ').append(e);
            }
        }
        return report.toString();
    }

    private static <T> T inWorker(Callable<T> work) throws Exception {
        FutureTask<T> task = new FutureTask<>(work);
        Thread worker = new Thread(task);
        worker.start();
        worker.join();
        return task.get();
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(5);
        for (int index = 0; index < TEXT.length; index++) {
            TEXT[index] = (byte) ('a' + random.nextInt(20));
        }
        System.out.println(roundTrip(true, true, 1000) + " " + failures());
        System.out.println(inWorker(() -> roundTrip(false, false, 50)));
        System.out.println(inWorker(() -> roundTrip(true, false, 400_000)));
        System.out.println(inWorker(() -> roundTrip(false, true, 400_000)));
        System.out.println(inWorker(() -> roundTrip(true, true, 100_000)));
        System.out.println(inWorker(LocalZlib::failures));

        Deflater foreign = inWorker(Deflater::new);
        foreign.setInput(filled(true, TEXT));
        foreign.finish();
        System.out.println(foreign.deflate(ByteBuffer.allocateDirect(TEXT.length)) + " " + foreign.finished());
        foreign.end();
    }
}

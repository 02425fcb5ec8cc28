import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** Runs into the limit that its argument names. */
public class Limits {
    static void fileSize() {
        try (OutputStream out = new FileOutputStream("big")) {
            for (int megabytes = 0; megabytes < 32; megabytes++) {
                out.write(new byte[1 << 20]);
            }
        } catch (IOException failure) {
            System.out.println(failure.getMessage());
        }
    }

    static void openFiles() throws IOException {
        List<FileInputStream> open = new ArrayList<>();
        while (open.size() < 600) {
            open.add(new FileInputStream("/dev/null"));
        }
        System.out.println(open.size() + " open");
    }

    /** Needs what the VM starts threads for: the compiler, the collector's helpers, and calls to other nodes. */
    static void work() {
        List<int[]> kept = new LinkedList<>();
        for (int i = 0; i < 200_000; i++) {
            kept.add(new int[2]);
        }
        System.gc();
        Thread.getAllStackTraces();
        System.out.println(kept.size() + " " + new File("no-threads").exists());
    }

    static void threads() throws InterruptedException {
        CountDownLatch started = new CountDownLatch(3);
        CountDownLatch exhausted = new CountDownLatch(1);
        Elsewhere.inThreads(3, id -> {
            started.countDown();
            if (id == 0) {
                started.await();
                new File("no-threads").createNewFile();
                try {
                    new Thread().start();
                } catch (OutOfMemoryError error) {
                    System.out.println("no thread");
                }
                exhausted.countDown();
            }
            exhausted.await();
            work();
        });
        new File("no-threads").delete();
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "file-size" -> Elsewhere.run(Limits::fileSize);
            case "open-files" -> Elsewhere.run(Limits::openFiles);
            default -> threads();
        }
    }
}

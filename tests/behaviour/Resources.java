import java.util.ArrayList;
import java.util.List;

/** Prints the processors and the largest heap in MiB. With an argument, it first fills a third of that heap. */
public class Resources {
    public static void main(String[] args) throws InterruptedException {
        long megabytes = Runtime.getRuntime().maxMemory() >> 20;
        List<byte[]> kept = new ArrayList<>();
        Elsewhere.run(() -> {
            while (args.length > 0 && kept.size() < megabytes / 3) {
                kept.add(new byte[1 << 20]);
            }
        });
        System.out.println(Runtime.getRuntime().availableProcessors() + " " + megabytes);
    }
}

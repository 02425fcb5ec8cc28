import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;

/** For timing: MillionThreads COUNT MILLISECONDS STEPS starts so many virtual threads, which sleep and then compute. */
public class MillionThreads {
    public static void main(String[] args) {
        int count = Integer.parseInt(args[0]), milliseconds = Integer.parseInt(args[1]), steps = Integer.parseInt(args[2]);
        LongAdder sum = new LongAdder();
        try (ExecutorService executor = Executors.newVirtualThreadPerTaskExecutor()) {
            for (int i = 0; i < count; i++) {
                long seed = i;
                executor.submit(() -> {
                    Thread.sleep(milliseconds);
                    long x = seed + 1;
                    for (int step = 0; step < steps; step++) {
                        x ^= x << 13;
                        x ^= x >>> 7;
                        x ^= x << 17;
                    }
                    sum.add(x & 1023);
                    return null;
                });
            }
        }
        System.out.println(sum);
    }
}

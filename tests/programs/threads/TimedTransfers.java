// Consumers whose polls keep timing out unlink each other's nodes. Every poll must still return.
// spread
import java.util.concurrent.LinkedTransferQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

public class TimedTransfers {
    static final int ITEMS = 100;

    public static void main(String[] args) throws InterruptedException {
        // The stock library loses the race too, if rarely, so there one more item frees a stuck consumer.
        boolean needsHelp = !System.getProperty("java.vm.name").equals("CoJVM");
        AtomicInteger received = new AtomicInteger();
        for (int round = 1; round <= 10; round++) {
            LinkedTransferQueue<Integer> queue = new LinkedTransferQueue<>();
            int goal = round * ITEMS;
            Thread[] consumers = new Thread[3];
            for (int i = 0; i < consumers.length; i++) {
                consumers[i] = new Thread(() -> {
                    try {
                        for (int idle = 0; idle < 20; idle += received.get() == goal ? 1 : 0) {
                            Integer item = queue.poll(100, TimeUnit.MICROSECONDS);
                            if (item != null) received.addAndGet(item);
                        }
                    } catch (InterruptedException e) {
                        throw new IllegalStateException(e);
                    }
                });
                consumers[i].start();
            }
            for (int i = 0; i < ITEMS; i++) queue.add(1);
            for (Thread consumer : consumers) {
                for (consumer.join(100); consumer.isAlive(); consumer.join(100)) {
                    if (needsHelp) queue.add(0);
                }
            }
        }
        System.out.println(received + " received");
    }
}

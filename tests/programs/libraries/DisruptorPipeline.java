// jars: disruptor.jar
// spread
// The LMAX Disruptor, which orders plain writes with sun.misc.Unsafe: two producers feed a diamond of handlers.
import com.lmax.disruptor.BlockingWaitStrategy;
import com.lmax.disruptor.dsl.Disruptor;
import com.lmax.disruptor.dsl.ProducerType;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executors;

public class DisruptorPipeline {
    private static final int EACH = 3000;

    static final class Event {
        long value;
        long squared;
        String text;
    }

    public static void main(String[] args) throws InterruptedException {
        Disruptor<Event> disruptor = new Disruptor<>(Event::new, 256, Executors.defaultThreadFactory(), ProducerType.MULTI, new BlockingWaitStrategy());
        long[] total = new long[1];
        CountDownLatch handled = new CountDownLatch(2 * EACH);
        disruptor.handleEventsWith((event, sequence, last) -> event.squared = event.value * event.value,
                (event, sequence, last) -> event.text = Long.toHexString(event.value))
                .then((event, sequence, last) -> {
                    total[0] += event.squared + event.text.hashCode();
                    handled.countDown();
                });
        disruptor.start();
        Elsewhere.inThreads(2, id -> {
            for (long value = id; value < 2 * EACH; value += 2) {
                disruptor.publishEvent((event, sequence, given) -> event.value = given, value);
            }
        });
        handled.await();
        disruptor.shutdown();
        System.out.println("total: " + total[0]);
    }
}

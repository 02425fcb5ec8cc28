// jars: jctools-core.jar
// spread
// JCTools' lock-free queues and hash map lose and repeat nothing.
import java.util.Queue;
import java.util.concurrent.atomic.AtomicLong;
import org.jctools.maps.NonBlockingHashMap;
import org.jctools.queues.MpmcArrayQueue;
import org.jctools.queues.MpscUnboundedArrayQueue;

public class JcToolsQueues {
    private static final int EACH = 1000;

    static long transfer(Queue<int[]> queue, int consumers) throws InterruptedException {
        AtomicLong total = new AtomicLong();
        Elsewhere.inThreads(2 + consumers, id -> {
            for (int left = id < 2 ? EACH : 2 * EACH / consumers; left > 0; Thread.yield()) {
                int[] item = id < 2 ? new int[] {left * (id + 1)} : queue.poll();
                if (id < 2 ? queue.offer(item) : item != null) {
                    total.addAndGet(id < 2 ? 0 : item[0]);
                    left--;
                }
            }
        });
        return total.get();
    }

    public static void main(String[] args) throws InterruptedException {
        System.out.println("many to many: " + transfer(new MpmcArrayQueue<>(64), 2));
        System.out.println("many to one: " + transfer(new MpscUnboundedArrayQueue<>(16), 1));
        NonBlockingHashMap<Integer, Integer> counts = new NonBlockingHashMap<>();
        Elsewhere.inThreads(3, id -> {
            for (int key = 0; key < EACH; key++) {
                // Never zero: this map's replace() succeeds on an equal box, but reports only an identical one.
                counts.merge(key % 300, key + 1, Integer::sum);
            }
        });
        System.out.println("map: " + counts.size() + " " + counts.hashCode());
    }
}

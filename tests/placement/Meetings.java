// expect: .nodes[0].errands > 0
// Threads of several nodes meet at the library's phasers, queues and semaphores, are interrupted there, and time out.

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

public class Meetings {
    private static final int THREADS = 3;
    private static final int ROUNDS = 200;

    private static final Phaser PHASER = new Phaser(THREADS);
    private static final Semaphore TURN = new Semaphore(1);
    private static final BlockingQueue<int[]> ITEMS = new ArrayBlockingQueue<>(THREADS);
    private static final BlockingQueue<Object> EMPTY = new LinkedBlockingQueue<>();
    private static final int[] MARKS = new int[THREADS];
    private static final AtomicLong RECEIVED = new AtomicLong();
    private static int turns;

    private static void meet(int own) throws InterruptedException {
        for (int round = 1; round <= ROUNDS; round++) {
            MARKS[own] = round;
            ITEMS.put(new int[] {round * own});
            PHASER.arriveAndAwaitAdvance();
            if (MARKS[(own + 1) % THREADS] != round) {
                System.out.println("a mark is stale in round " + round);
            }
            RECEIVED.addAndGet(ITEMS.take()[0]);
            TURN.acquire();
            turns++;
            TURN.release();
            PHASER.arriveAndAwaitAdvance();
        }
        if (EMPTY.poll(5, TimeUnit.MILLISECONDS) == null) {
            EMPTY.take();
        }
    }

    public static void main(String[] args) throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        String[] ends = new String[THREADS];
        for (int index = 0; index < THREADS; index++) {
            int own = index;
            threads.add(new Thread(() -> {
                try {
                    meet(own);
                } catch (InterruptedException e) {
                    StackTraceElement[] trace = e.getStackTrace();
                    ends[own] = trace[trace.length - 3].getMethodName() + " " + Thread.interrupted();
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) {
            while (PHASER.getPhase() < 2 * ROUNDS || thread.getState() != Thread.State.WAITING) {
                Thread.sleep(1);
            }
            thread.interrupt();
            thread.join();
        }
        System.out.println(RECEIVED + " " + turns + " " + String.join(", ", ends));
    }
}

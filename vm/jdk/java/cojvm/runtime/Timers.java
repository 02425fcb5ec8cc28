package cojvm.runtime;

import java.util.PriorityQueue;
import java.util.concurrent.atomic.AtomicReference;

/** One node's timers. Any thread may add one, and the rest is for the station's own. */
final class Timers {
    private static final int FEWEST_TO_SWEEP = 1000;

    private final AtomicReference<Timer> newest = new AtomicReference<>();
    private PriorityQueue<Timer> byDeadline = new PriorityQueue<>();
    private int sweepAt = FEWEST_TO_SWEEP;

    void add(Timer timer) {
        do {
            timer.earlier = newest.get();
        } while (!newest.compareAndSet(timer.earlier, timer));
    }

    /** Long.MAX_VALUE if there is none. */
    long nextDeadline() {
        takeIn();
        return byDeadline.isEmpty() ? Long.MAX_VALUE : byDeadline.peek().deadline;
    }

    void fireUntil(long now) {
        takeIn();
        while (!byDeadline.isEmpty() && byDeadline.peek().deadline <= now) {
            byDeadline.poll().fire();
        }
    }

    private void takeIn() {
        // Oldest first, since deadlines mostly rise, and the queue is fastest then.
        Timer oldest = null;
        for (Timer timer = newest.getAndSet(null); timer != null; ) {
            Timer earlier = timer.earlier;
            timer.earlier = oldest;
            oldest = timer;
            timer = earlier;
        }
        while (oldest != null) {
            Timer timer = oldest;
            oldest = timer.earlier;
            timer.earlier = null;
            if (!timer.isDone()) {
                byDeadline.add(timer);
            }
        }
        if (byDeadline.size() >= sweepAt) {
            sweep();
        }
    }

    /** Cancelling leaves a timer where it is. */
    private void sweep() {
        PriorityQueue<Timer> live = new PriorityQueue<>();
        for (Timer timer : byDeadline) {
            if (!timer.isDone()) {
                live.add(timer);
            }
        }
        byDeadline = live;
        sweepAt = Math.max(FEWEST_TO_SWEEP, 2 * live.size());
    }
}

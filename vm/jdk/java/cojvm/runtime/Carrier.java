package cojvm.runtime;

import java.util.concurrent.atomic.AtomicLong;

/** Runs virtual threads from its station's queue, until it has lost its seat. */
final class Carrier extends NodeThread {
    private static final long DISMISSED = -2;
    private final Station station;
    /** Goes up whenever it takes up or puts down a virtual thread, so it is odd while it runs one. */
    private final AtomicLong turn = new AtomicLong();
    /** For the station: the turn that it saw last, and since when. */
    private long seenTurn, seenSince;
    volatile boolean isIdle;
    /** The virtual thread that is here on a trip. The VM sets it. */
    volatile Thread guest;

    Carrier(Scheduler scheduler, Station station) {
        super(scheduler.carrierGroup, "ForkJoinPool-1-worker-" + scheduler.carriersStarted.incrementAndGet(), station.node);
        this.station = station;
    }

    @Override
    public void run() {
        long own;
        do {
            Runnable task = station.take(this);
            own = turn.incrementAndGet();
            try {
                station.exchange.run(task);
            } catch (RuntimeException | Error e) {
                // Only the library's own bookkeeping can get here, for lack of memory or stack. Other threads must go on.
                getUncaughtExceptionHandler().uncaughtException(this, e);
            }
        } while (turn.compareAndSet(own, own + 1));
        station.carrierEnded();
    }

    /**
     * If its virtual thread waits without having left it, has it end once that has. A wait for a monitor, or in the
     * system, counts only after {@code patience} nanoseconds: most are for another node or a disk, and soon over.
     */
    boolean dismissIfBlocked(long now, long patience) {
        long current = turn.get();
        if (current != seenTurn) {
            seenTurn = current;
            seenSince = now;
        }
        return current % 2 == 1 && isBlocked(now - seenSince >= patience) && turn.compareAndSet(current, DISMISSED);
    }

    /** Has it end after its present virtual thread; false if it has none. */
    boolean dismiss() {
        long current = turn.get();
        return current % 2 == 1 && turn.compareAndSet(current, DISMISSED);
    }

    private boolean isBlocked(boolean hasTakenLong) {
        State state = getState();
        if (state == State.RUNNABLE) {
            return hasTakenLong && isAsleep();
        }
        return state != State.BLOCKED || hasTakenLong;
    }
}

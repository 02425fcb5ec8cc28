package cojvm.runtime;

import java.util.concurrent.Delayed;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;

/** The time-out of a virtual thread. It can be cancelled, but not waited for. */
final class Timer implements ScheduledFuture<Void> {
    /** As of System.nanoTime. */
    final long deadline;
    /** The one that was set before it, until the station has taken them in. */
    Timer earlier;
    /** Null once it has fired or been cancelled. Both may happen at once: a thread must allow for early wake-ups. */
    private volatile Runnable task;

    Timer(Runnable task, long deadline) {
        this.task = task;
        this.deadline = deadline;
    }

    void fire() {
        Runnable due = task;
        if (due != null) {
            task = null;
            due.run();
        }
    }

    @Override
    public boolean cancel(boolean mayInterrupt) {
        if (isDone()) {
            return false;
        }
        task = null;
        return true;
    }

    @Override
    public boolean isDone() {
        return task == null;
    }

    @Override
    public long getDelay(TimeUnit unit) {
        return unit.convert(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    }

    @Override
    public int compareTo(Delayed other) {
        return Long.compare(deadline, ((Timer) other).deadline);
    }

    @Override
    public boolean isCancelled() {
        throw new UnsupportedOperationException();
    }

    @Override
    public Void get() {
        throw new UnsupportedOperationException();
    }

    @Override
    public Void get(long timeout, TimeUnit unit) {
        throw new UnsupportedOperationException();
    }
}

package cojvm.runtime;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * One node's queue of virtual threads, with its carriers and timers. The station's own thread fires the timers. While
 * threads wait and no carrier is idle, it also keeps watch: it fills the seats, replaces carriers that are blocked, and
 * sends trips to idle nodes.
 */
final class Station extends NodeThread {
    /** Nanoseconds between two looks. The next comes soon if a carrier has just been replaced, as it may block too. */
    private static final long USUAL_LOOK = 1_000_000, EARLY_LOOK = 50_000;
    /** With a carrier that is blocked; and with the next ones, as long as that one still is. */
    private static final long FIRST_PATIENCE = 50_000_000, LATER_PATIENCE = 500_000;
    /** Cancelled timers pile up in between. */
    private static final long LONGEST_SLEEP = 1_000_000_000;
    private static final long LONGEST_DELAY = Long.MAX_VALUE / 4;

    final Exchange exchange;
    private final Scheduler scheduler;
    private final ConcurrentLinkedQueue<Runnable> queue = new ConcurrentLinkedQueue<>();
    private final Timers timers = new Timers();

    private final ConcurrentLinkedQueue<Carrier> idleCarriers = new ConcurrentLinkedQueue<>();
    /** One carrier is woken at a time, and wakes the next if there is more to do. */
    private final AtomicBoolean isWakingCarrier = new AtomicBoolean();
    private final AtomicInteger liveCarriers = new AtomicInteger();
    private final int mostCarriers = Scheduler.mostCarriers();
    /** The carriers that count towards the parallelism. Only the station's thread uses it. */
    private final List<Carrier> seated = new ArrayList<>();

    private volatile boolean isWatching;
    private volatile long wakesAt = Long.MAX_VALUE;
    /** How often in a row threads have been found waiting, with all carriers at work. */
    private int busyLooks;
    /** Of the carriers that have been replaced lately, the first; and since when. */
    private Carrier firstBlocked;
    private long firstBlockedAt;

    Station(Scheduler scheduler, int node) {
        super(Scheduler.systemGroup(), "VirtualThread-station-" + node, node);
        this.scheduler = scheduler;
        exchange = new Exchange(scheduler, this);
    }

    void submit(Runnable task) {
        queue.add(task);
        findCarrier();
    }

    Timer schedule(Runnable task, long delay) {
        Timer timer = new Timer(task, System.nanoTime() + Math.min(delay, LONGEST_DELAY));
        timers.add(timer);
        if (timer.deadline < wakesAt) {
            wakesAt = timer.deadline;
            LockSupport.unpark(this);
        }
        return timer;
    }

    /** For a carrier: waits for a virtual thread. */
    Runnable take(Carrier carrier) {
        Runnable task;
        while ((task = queue.poll()) == null) {
            carrier.isIdle = true;
            idleCarriers.add(carrier);
            if (queue.isEmpty()) {
                exchange.askForWork();
            } else {
                findCarrier();
            }
            while (carrier.isIdle) {
                Thread.interrupted();
                LockSupport.park(this);
            }
            isWakingCarrier.set(false);
        }
        if (!queue.isEmpty()) {
            findCarrier();
        }
        return task;
    }

    void carrierEnded() {
        liveCarriers.decrementAndGet();
    }

    private void findCarrier() {
        while (!idleCarriers.isEmpty()) {
            if (isWakingCarrier.get() || !isWakingCarrier.compareAndSet(false, true)) {
                return;
            }
            Carrier idle = idleCarriers.poll();
            if (idle != null) {
                idle.isIdle = false;
                LockSupport.unpark(idle);
                return;
            }
            isWakingCarrier.set(false);
        }
        keepWatch();
    }

    void keepWatch() {
        if (!isWatching) {
            isWatching = true;
            LockSupport.unpark(this);
        }
    }

    @Override
    public void run() {
        for (long nextLook = 0; ; Thread.interrupted()) {
            try {
                long now = System.nanoTime();
                timers.fireUntil(now);
                exchange.takeArrivals();
                if (isWatching && now >= nextLook) {
                    nextLook = now + look(now);
                }
                sleepUntil(isWatching ? nextLook : Long.MAX_VALUE);
            } catch (OutOfMemoryError e) {
                LockSupport.parkNanos(USUAL_LOOK);  // The program may yet free memory, or threads.
            }
        }
    }

    private void sleepUntil(long latest) {
        // From here on, a new timer is either seen below or wakes this thread.
        wakesAt = Long.MAX_VALUE;
        long due = timers.nextDeadline();
        long now = System.nanoTime();
        long until = Math.min(latest, due == Long.MAX_VALUE ? due : Math.min(due, now + LONGEST_SLEEP));
        wakesAt = until;
        if (until == Long.MAX_VALUE) {
            LockSupport.park(this);
        } else {
            LockSupport.parkNanos(this, until - now);
        }
    }

    /** Returns the time until the next. */
    private long look(long now) {
        exchange.look(now, queue.isEmpty());
        if (queue.isEmpty()) {
            busyLooks = 0;
            isWatching = false;
            if (!queue.isEmpty() || exchange.needsWatching()) {
                isWatching = true;
            }
            return 0;
        }
        if (fillSeats(now)) {
            return EARLY_LOOK;
        }
        busyLooks = idleCarriers.isEmpty() ? busyLooks + 1 : 0;
        if (busyLooks > 1) {
            exchange.offer(queue);
        }
        return USUAL_LOOK;
    }

    /** Returns whether it has started a carrier. */
    private boolean fillSeats(long now) {
        int seats = Math.max(scheduler.seatsOn(node), 1) + (exchange.needsCarrier() ? 1 : 0);
        if (firstBlocked != null && !firstBlocked.isAlive()) {
            firstBlocked = null;
        }
        long patience = firstBlocked != null && now - firstBlockedAt >= FIRST_PATIENCE ? LATER_PATIENCE : FIRST_PATIENCE;
        for (int i = seated.size() - 1; i >= 0; i--) {
            Carrier carrier = seated.get(i);
            if (seated.size() > seats ? carrier.dismiss() : carrier.dismissIfBlocked(now, patience)) {
                seated.remove(i);
                if (firstBlocked == null) {
                    firstBlocked = carrier;
                    firstBlockedAt = now;
                }
            }
        }
        if (seated.size() >= seats || !idleCarriers.isEmpty() || liveCarriers.get() >= mostCarriers) {
            return false;
        }
        Carrier carrier = new Carrier(scheduler, this);
        carrier.start();
        liveCarriers.incrementAndGet();
        seated.add(carrier);
        return true;
    }
}

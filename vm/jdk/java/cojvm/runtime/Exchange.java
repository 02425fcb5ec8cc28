package cojvm.runtime;

import cojvm.runtime.Mailbox.Batch;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * One station's trips. An idle node asks for work; a busy one then has its carriers make trips of the next virtual
 * threads, and sends them in one batch. They come back in batches too.
 */
final class Exchange {
    private static final int LARGEST_BATCH = 1024;
    private static final int LOOKS_UNTIL_STALLED = 5;
    private static final int NOBODY = -1;

    /** How many nanoseconds a trip may wait for others to go back with. */
    private static final long LONGEST_WAIT = 10_000_000;

    private final Scheduler scheduler;
    private final Station station;
    private final Mailbox arrivals = new Mailbox();
    private final Queue<Trip> outbound = new ConcurrentLinkedQueue<>();
    private final Queue<Trip> homebound = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean hasAskedForWork = new AtomicBoolean();
    /** How many more trips the batch shall get. */
    private final AtomicInteger wanted = new AtomicInteger();

    // Only the station's thread uses these.
    private int taker = NOBODY;
    private int wantedAtLastLook;
    private int looksWithoutProgress;
    private long sentHomeAt;

    Exchange(Scheduler scheduler, Station station) {
        this.scheduler = scheduler;
        this.station = station;
    }

    /** For a carrier: runs one of the queue's entries, or sends it on. */
    void run(Runnable task) {
        if (task instanceof Trip trip) {
            if (trip.isOutbound && wanted.get() > 0) {
                send(trip);
            } else if (trip.resume(trip.home != station.node)) {
                trip.isOutbound = false;
                homebound.add(trip);
                station.keepWatch();
            }
        } else if (wanted.get() > 0) {
            Trip trip = new Trip(station.node);
            if (trip.begin(task)) {
                send(trip);
            }
        } else {
            task.run();
        }
    }

    private void send(Trip trip) {
        outbound.add(trip);
        wanted.decrementAndGet();
        station.keepWatch();
    }

    /** Asks once, and again only when the answer has come. */
    void askForWork() {
        if (NodeThread.nodeCount() > 1 && !hasAskedForWork.get() && hasAskedForWork.compareAndSet(false, true)) {
            scheduler.idleNodes.add(station.node);
        }
    }

    boolean needsWatching() {
        return taker != NOBODY || !outbound.isEmpty() || !homebound.isEmpty();
    }

    /** Whether a batch is wanted, and all carriers are too busy to make it. */
    boolean needsCarrier() {
        return looksWithoutProgress >= LOOKS_UNTIL_STALLED;
    }

    /** Starts a batch, if a node has asked for one. It gets an equal share of the queue. */
    void offer(Queue<Runnable> queue) {
        long idle = taker == NOBODY ? scheduler.idleNodes.otherThan(station.node) : 0;
        if (idle == 0 || !scheduler.idleNodes.claim(Long.numberOfTrailingZeros(idle))) {
            return;
        }
        int sharers = Long.bitCount(idle) + 1;
        int waiting = 0;
        for (var each = queue.iterator(); each.hasNext() && waiting < sharers * LARGEST_BATCH; each.next()) {
            waiting++;
        }
        taker = Long.numberOfTrailingZeros(idle);
        wantedAtLastLook = (waiting + sharers - 1) / sharers;
        wanted.set(wantedAtLastLook);
    }

    /** Sends what is ready. */
    void look(long now, boolean isQueueEmpty) {
        if (isQueueEmpty || now - sentHomeAt >= LONGEST_WAIT) {
            sendHome();
            sentHomeAt = now;
        }
        if (taker == NOBODY) {
            // These came too late for their batch.
            for (Trip trip; (trip = outbound.poll()) != null; ) {
                station.submit(trip);
            }
            return;
        }
        int left = wanted.get();
        looksWithoutProgress = left == wantedAtLastLook ? looksWithoutProgress + 1 : 0;
        wantedAtLastLook = left;
        if (left <= 0 || isQueueEmpty || (needsCarrier() && !outbound.isEmpty())) {
            wanted.set(0);
            Batch batch = new Batch();
            batch.isAnswer = true;
            for (Trip trip; (trip = outbound.poll()) != null; ) {
                batch.trips.add(trip);
            }
            deliver(taker, batch);
            taker = NOBODY;
            looksWithoutProgress = 0;
        }
    }

    private void sendHome() {
        if (homebound.isEmpty()) {
            return;
        }
        Batch[] byHome = new Batch[NodeThread.nodeCount()];
        for (Trip trip; (trip = homebound.poll()) != null; ) {
            if (byHome[trip.home] == null) {
                byHome[trip.home] = new Batch();
            }
            byHome[trip.home].trips.add(trip);
        }
        for (int node = 0; node < byHome.length; node++) {
            if (byHome[node] != null) {
                deliver(node, byHome[node]);
            }
        }
    }

    private void deliver(int node, Batch batch) {
        Station receiver = scheduler.stationOf(node);
        receiver.exchange.arrivals.add(batch);
        LockSupport.unpark(receiver);
    }

    void takeArrivals() {
        for (Batch batch = arrivals.takeAll(); batch != null; batch = batch.earlier) {
            if (batch.isAnswer) {
                hasAskedForWork.set(false);
            }
            for (Trip trip : batch.trips) {
                station.submit(trip);
            }
            if (batch.trips.isEmpty()) {
                askForWork();
            }
        }
    }
}

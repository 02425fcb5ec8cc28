package cojvm.runtime;

import java.util.concurrent.Callable;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * The scheduler of virtual threads. Each node has a {@link Station}, and a thread goes to that of the node which starts
 * or wakes it, so the usual case stays within one node's pages and tokens.
 *
 * <p>The library wants a ForkJoinPool, and for its time-outs a ScheduledExecutorService. It calls only {@code execute}
 * and {@code schedule}; of the pool itself, only the parallelism is in use, which management may change.
 */
final class Scheduler extends ForkJoinPool implements ScheduledExecutorService {
    static final Scheduler INSTANCE = new Scheduler();

    final ThreadGroup carrierGroup = new ThreadGroup(systemGroup(), "CarrierThreads");
    final AtomicInteger carriersStarted = new AtomicInteger();
    final IdleNodes idleNodes = new IdleNodes();
    private final AtomicReferenceArray<Station> stations = new AtomicReferenceArray<>(NodeThread.nodeCount());

    private Scheduler() {
        super(Math.min(
                Integer.getInteger("jdk.virtualThreadScheduler.parallelism", Runtime.getRuntime().availableProcessors()),
                mostCarriers()));
        // A station must be made on its own node. Until then, that node has no bit among the idle ones.
        for (int node = 0; node < stations.length(); node++) {
            if (node != NodeThread.here()) {
                new Opener(this, node).start();
            }
        }
    }

    private static final class Opener extends NodeThread {
        private final Scheduler scheduler;

        Opener(Scheduler scheduler, int node) {
            super(systemGroup(), "VirtualThread-opener-" + node, node);
            this.scheduler = scheduler;
        }

        @Override
        public void run() {
            scheduler.localStation();
        }
    }

    static ThreadGroup systemGroup() {
        ThreadGroup group = Thread.currentThread().getThreadGroup();
        while (group.getParent() != null) {
            group = group.getParent();
        }
        return group;
    }

    /** On one node, with those that are blocked. */
    static int mostCarriers() {
        return Integer.getInteger("jdk.virtualThreadScheduler.maxPoolSize", Short.MAX_VALUE);
    }

    /** The parallelism is the cluster's, and the first nodes get what is left over. */
    int seatsOn(int node) {
        return (getParallelism() + stations.length() - 1 - node) / stations.length();
    }

    Station stationOf(int node) {
        return stations.get(node);
    }

    /** A node without a seat uses the first node's. */
    private Station localStation() {
        int node = NodeThread.here();
        Station station = stations.get(node);
        return station != null ? station : open(seatsOn(node) > 0 ? node : 0, node);
    }

    private synchronized Station open(int node, int user) {
        if (stations.get(node) == null) {
            Station station = new Station(this, node);
            station.start();
            stations.set(node, station);
            station.exchange.askForWork();
        }
        stations.set(user, stations.get(node));
        return stations.get(node);
    }

    @Override
    public void execute(Runnable task) {
        localStation().submit(task);
    }

    @Override
    public ScheduledFuture<?> schedule(Runnable task, long delay, TimeUnit unit) {
        return localStation().schedule(task, unit.toNanos(delay));
    }

    @Override
    public <V> ScheduledFuture<V> schedule(Callable<V> task, long delay, TimeUnit unit) {
        throw new UnsupportedOperationException();
    }

    @Override
    public ScheduledFuture<?> scheduleAtFixedRate(Runnable task, long delay, long period, TimeUnit unit) {
        throw new UnsupportedOperationException();
    }

    @Override
    public ScheduledFuture<?> scheduleWithFixedDelay(Runnable task, long first, long delay, TimeUnit unit) {
        throw new UnsupportedOperationException();
    }
}

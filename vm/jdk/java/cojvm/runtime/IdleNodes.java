package cojvm.runtime;

import java.util.concurrent.atomic.AtomicLongFieldUpdater;
import jdk.internal.vm.annotation.Contended;

/** A bit for each node whose carriers lack work. It has a token to itself, since all nodes use it. */
@Contended
final class IdleNodes {
    private static final AtomicLongFieldUpdater<IdleNodes> BITS = AtomicLongFieldUpdater.newUpdater(IdleNodes.class, "bits");

    private volatile long bits;

    long otherThan(int node) {
        return bits & ~(1L << node);
    }

    /** For a node that is not among them. */
    void add(int node) {
        BITS.addAndGet(this, 1L << node);
    }

    /** If this is true, the caller owes the node a batch. */
    boolean claim(int node) {
        long before = bits;
        return (before & 1L << node) != 0 && BITS.compareAndSet(this, before, before & ~(1L << node));
    }
}

package cojvm.runtime;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import jdk.internal.vm.annotation.Contended;

/** Where other nodes leave trips for a station. It has a token to itself, and a batch needs no other. */
@Contended
final class Mailbox {
    static final class Batch {
        final List<Trip> trips = new ArrayList<>();
        /** It answers a request for work, even if it is empty. */
        boolean isAnswer;
        Batch earlier;
    }

    private static final AtomicReferenceFieldUpdater<Mailbox, Batch> NEWEST =
            AtomicReferenceFieldUpdater.newUpdater(Mailbox.class, Batch.class, "newest");

    private volatile Batch newest;

    void add(Batch batch) {
        while (!NEWEST.compareAndSet(this, batch.earlier, batch)) {
            batch.earlier = newest;
        }
    }

    /** The newest of all that have come, or null. */
    Batch takeAll() {
        return newest != null ? NEWEST.getAndSet(this, null) : null;
    }
}

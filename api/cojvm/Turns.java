package cojvm;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/**
 * One block, without CoJVM's compiler. Its threads take turns, each up to its next barrier, and only
 * those that wait at one need a Java thread. Whoever has the turn owns all of this.
 */
final class Turns {
    private static final Executor CARRIERS = Executors.newCachedThreadPool(task -> {
        Thread carrier = new Thread(task, "block thread");
        carrier.setDaemon(true);
        return carrier;
    });

    private final Cuda.Dim grid;
    private final Cuda.Dim block;
    private final int number;
    private final Blocks.Kernel kernel;
    private final List<Object> sharedArrays = new ArrayList<>();
    private final Queue<Semaphore> waiting = new ArrayDeque<>();
    private final Semaphore ended = new Semaphore(0);
    private int started;
    private int firstFailed = Integer.MAX_VALUE;
    private Throwable failure;

    Turns(Cuda.Dim grid, Cuda.Dim block, int number, Blocks.Kernel kernel) {
        this.grid = grid;
        this.block = block;
        this.number = number;
        this.kernel = kernel;
    }

    void run() {
        startThreads();
        ended.acquireUninterruptibly();
        if (failure instanceof Error error) {
            throw error;
        } else if (failure != null) {
            throw (RuntimeException) failure;
        }
    }

    void awaitOthers() {
        Semaphore turn = new Semaphore(0);
        waiting.add(turn);
        if (hasUnstarted()) {
            CARRIERS.execute(this::startThreads);
        } else {
            passTurn();
        }
        turn.acquireUninterruptibly();
    }

    Object sharedArray(int ordinal, Supplier<Object> maker) {
        if (ordinal == sharedArrays.size()) {
            sharedArrays.add(maker.get());
        }
        return sharedArrays.get(ordinal);
    }

    private boolean hasUnstarted() {
        return started < block.x() * block.y() * block.z();
    }

    private void startThreads() {
        while (hasUnstarted()) {
            int thread = started++;
            try {
                kernel.run(new BlockThread(grid, block, this, number, thread));
            } catch (RuntimeException | Error e) {
                if (thread < firstFailed) {
                    firstFailed = thread;
                    failure = e;
                }
            }
        }
        passTurn();
    }

    private void passTurn() {
        (waiting.isEmpty() ? ended : waiting.remove()).release();
    }
}

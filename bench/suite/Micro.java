import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** The costs that larger programs are made of. The size is the number of operations, but for the collection. */
final class Micro {
    private Micro() {
    }

    private abstract static class Counted extends Program {
        final int size;

        Counted(int threads, int size) {
            super(threads);
            this.size = size;
        }

        @Override
        int operations() {
            return size;
        }

        double verifyCount(long count, long expected) {
            require(count == expected, "a count of " + count);
            return size;
        }
    }

    /** The first thread reads scattered pages of a new array that main has filled. */
    static final class PageMiss extends Counted {
        // Too sparse for a miss to fetch its neighbours.
        private static final int STRIDE = 4096;
        private final int[] order;
        private long[] data;
        private long sum;

        PageMiss(int threads, int size) {
            super(threads, size);
            List<Integer> places = new ArrayList<>(IntStream.range(0, size).boxed().toList());
            Collections.shuffle(places, new Random(1));
            order = places.stream().mapToInt(place -> place * STRIDE).toArray();
        }

        @Override
        void initialize() {
            data = new long[size * STRIDE];
            Arrays.fill(data, 1);
        }

        @Override
        void work(int thread) {
            if (thread == 0) {
                long found = 0;
                for (int index : order) {
                    found += data[index];
                }
                sum = found;
            }
        }

        @Override
        double verify() {
            return verifyCount(sum, size);
        }
    }

    /** The threads take turns to count under one monitor. */
    static final class LockHandOver extends Counted {
        private int turn;

        LockHandOver(int threads, int size) {
            super(threads, size);
        }

        @Override
        void initialize() {
            turn = 0;
        }

        @Override
        synchronized void work(int thread) {
            try {
                for (int mine = thread; mine < size; mine += threads) {
                    while (turn != mine) {
                        wait();
                    }
                    turn++;
                    notifyAll();
                }
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }

        @Override
        double verify() {
            return verifyCount(turn, size);
        }
    }

    static final class Barrier extends Counted {
        private int passed;

        Barrier(int threads, int size) {
            super(threads, size);
        }

        @Override
        void work(int thread) {
            int count = 0;
            for (; count < size; count++) {
                barrier();
            }
            if (thread == 0) {
                passed = count;
            }
        }

        @Override
        double verify() {
            return verifyCount(passed, size);
        }
    }

    /** The threads take turns to count in a volatile field. */
    static final class PingPong extends Counted {
        private volatile int turn;

        PingPong(int threads, int size) {
            super(threads, size);
        }

        @Override
        void initialize() {
            turn = 0;
        }

        @Override
        void work(int thread) {
            for (int mine = thread; mine < size; mine += threads) {
                while (turn != mine) {
                    Thread.yield();
                }
                turn = mine + 1;
            }
        }

        @Override
        double verify() {
            return verifyCount(turn, size);
        }
    }

    /** The last thread starts and joins others, which go to the least loaded node. */
    static final class ThreadStart extends Counted {
        private int finished;

        ThreadStart(int threads, int size) {
            super(threads, size);
        }

        @Override
        void work(int thread) {
            if (thread == threads - 1) {
                finished = 0;
                for (int i = 0; i < size; i++) {
                    Thread other = new Thread(() -> finished++);
                    other.start();
                    join(other);
                }
            }
        }

        @Override
        double verify() {
            return verifyCount(finished, size);
        }
    }

    /** One collection of the whole heap, with so many small live objects spread over the threads that made them. */
    static final class CollectionPause extends Counted {
        private final Object[][] kept;

        CollectionPause(int threads, int size) {
            super(threads, size);
            kept = new Object[threads][];
        }

        @Override
        int operations() {
            return 1;
        }

        @Override
        void work(int thread) {
            if (kept[thread] == null) {
                kept[thread] = IntStream.range(shareStart(thread, size), shareStart(thread + 1, size))
                        .mapToObj(i -> new Object[1]).toArray();
            }
            barrier();
            if (thread == 0) {
                System.gc();
            }
        }

        @Override
        double verify() {
            return verifyCount(Arrays.stream(kept).mapToInt(some -> some.length).sum(), size);
        }
    }
}

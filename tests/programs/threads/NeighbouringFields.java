// spread
// Each thread has its own narrow field in the same objects, and no write may disturb a neighbour. Meanwhile they race
// for a long, changing one half at a time, and must never see a mixture.

import java.util.concurrent.CyclicBarrier;

public class NeighbouringFields {
    private static final int THREADS = 6;
    private static final int ROUNDS = 40;

    private static class Base implements Cloneable {
        int first;
        long raced;
        short second;

        Base copy() throws CloneNotSupportedException {
            return (Base) clone();
        }
    }

    private static final class Record extends Base {
        float third;
        Object link;
        volatile int fourth;
        byte fifth;
        char sixth;

        void add(int field) {
            switch (field) {
                case 0 -> first--;
                case 1 -> second++;
                case 2 -> third++;
                case 3 -> fourth++;
                case 4 -> fifth++;
                default -> sixth++;
            }
        }

        @Override
        public String toString() {
            return first + " " + second + " " + third + " " + fourth + " " + fifth + " " + (int) sixth;
        }
    }

    private static volatile boolean isTorn;

    private static void work(Record[] records, int field, CyclicBarrier barrier) throws Exception {
        for (int round = 0; round < ROUNDS; round++) {
            for (Record record : records) {
                record.add(field);
                long seen = record.raced;
                if (seen >>> 32 != 0 && seen << 32 != 0) {
                    isTorn = true;
                }
                record.raced = round % 2 == 0 ? 0 : 1L << field % 2 * 32;
            }
            barrier.await();
        }
    }

    public static void main(String[] args) throws Exception {
        Record[] records = new Record[200];
        java.util.Arrays.setAll(records, index -> new Record());
        CyclicBarrier barrier = new CyclicBarrier(THREADS);
        Thread[] threads = new Thread[THREADS];
        for (int index = 0; index < THREADS; index++) {
            int field = index;
            threads[index] = new Thread(() -> {
                try {
                    work(records, field, barrier);
                } catch (Exception e) {
                    throw new AssertionError(e);
                }
            });
            threads[index].start();
        }
        for (Thread thread : threads) {
            thread.join();
        }
        java.util.Arrays.stream(records).map(Record::toString).distinct().forEach(System.out::println);
        System.out.println(records[0].copy() + ", torn: " + isTorn);
    }
}

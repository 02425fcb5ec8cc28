import cojvm.Statistics;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.BiFunction;

/**
 * Runs one program: {@code Suite NAME THREADS ROUNDS [SIZE]}. Prints each round, and then the result, as JSON lines.
 * With {@code -Dpaced=true} it goes on after ROUNDS, with one round for each byte of input.
 */
final class Suite {
    private record Entry(int size, BiFunction<Integer, Integer, Program> maker) {
    }

    private static final Map<String, Entry> PROGRAMS = new TreeMap<>(Map.ofEntries(
            Map.entry("mm", new Entry(1000, MatrixMultiply::new)),
            Map.entry("lu", new Entry(2048, BlockedLu::new)),
            Map.entry("radix", new Entry(8_388_608, RadixSort::new)),
            Map.entry("fft", new Entry(4_194_304, SixStepFft::new)),
            Map.entry("sor", new Entry(2500, RedBlackSor::new)),
            Map.entry("barnes", new Entry(16_384, BarnesHut::new)),
            Map.entry("water", new Entry(4096, Water::new)),
            Map.entry("allocation", new Entry(40, Allocation::new)),
            Map.entry("page-miss", new Entry(2000, Micro.PageMiss::new)),
            Map.entry("lock-hand-over", new Entry(1000, Micro.LockHandOver::new)),
            Map.entry("barrier", new Entry(300, Micro.Barrier::new)),
            Map.entry("volatile-ping-pong", new Entry(1000, Micro.PingPong::new)),
            Map.entry("thread-start", new Entry(200, Micro.ThreadStart::new)),
            Map.entry("collection-pause", new Entry(1_000_000, Micro.CollectionPause::new))));

    private Suite() {
    }

    public static void main(String[] args) throws IOException {
        Entry entry = args.length < 3 ? null : PROGRAMS.get(args[0]);
        if (entry == null) {
            System.err.println("usage: Suite NAME THREADS ROUNDS [SIZE], where NAME is one of " + PROGRAMS.keySet());
            System.exit(2);
        }
        // The other threads would wait at a barrier for ever.
        Thread.setDefaultUncaughtExceptionHandler((thread, problem) -> {
            problem.printStackTrace();
            System.exit(1);
        });
        int size = args.length > 3 ? Integer.parseInt(args[3]) : entry.size();
        Program program = entry.maker().apply(Integer.parseInt(args[1]), size);
        List<String> lines = new ArrayList<>();
        for (int round = Integer.parseInt(args[2]); round > 0; round--) {
            lines.add(timedRound(program));
        }
        if (Boolean.getBoolean("paced")) {
            lines.forEach(System.out::println);
            lines.clear();
            while (System.in.read() >= 0) {
                System.out.println(timedRound(program));
            }
        }
        // Apart from the timed rounds, because a snapshot sends off what main has written. The first one does that.
        for (int round = Integer.getInteger("countedRounds", 0); round > 0; round--) {
            program.initialize();
            Statistics.snapshot();
            String before = Statistics.snapshot();
            program.run();
            lines.add("{\"after\": " + Statistics.snapshot() + ", \"before\": " + before + "}");
        }
        lines.add("{\"result\": " + program.verify() + ", \"size\": " + size + ", \"operations\": "
                + program.operations() + "}");
        lines.forEach(System.out::println);
    }

    private static String timedRound(Program program) {
        program.initialize();
        long start = System.nanoTime();
        program.run();
        long nanos = System.nanoTime() - start;
        return "{\"nanos\": " + nanos + "}";
    }
}

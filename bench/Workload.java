import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;

/** Something to time. Only {@code run} is timed; {@code result} must be the same on every JVM. */
record Workload(Runnable reset, Runnable run, DoubleSupplier result) {
    private static final long WARM_UP_NANOS = 3_000_000_000L;
    private static final int TIMED_ROUNDS = 5;

    static Workload of(Runnable run, DoubleSupplier result) {
        return new Workload(() -> { }, run, result);
    }

    static Workload computing(DoubleSupplier body) {
        double[] last = new double[1];
        return of(() -> last[0] = body.getAsDouble(), () -> last[0]);
    }

    static Map<String, Supplier<Workload>> all() {
        Map<String, Supplier<Workload>> all = new LinkedHashMap<>();
        all.put("matrix", () -> {
            Program product = new MatrixMultiply(Integer.getInteger("threads", 1), 1000);
            return of(product::run, product::verify);
        });
        all.putAll(ArrayKernels.ALL);
        all.putAll(ObjectPrograms.ALL);
        all.putAll(ParallelKernels.ALL);
        Applications.ALL.forEach((name, application) -> all.put(name, application.workload()));
        return all;
    }

    private double millisOfOneRound() {
        reset.run();
        long start = System.nanoTime();
        run.run();
        return (System.nanoTime() - start) / 1e6;
    }

    /** Says that it is ready, and then times one round for each byte of input, so that processes can take turns. */
    private double[] pacedRounds() throws IOException {
        DoubleStream.Builder all = DoubleStream.builder();
        System.out.println("ready");
        while (System.in.read() >= 0) {
            double millis = millisOfOneRound();
            all.add(millis);
            System.out.println(millis);
        }
        return all.build().toArray();
    }

    private double[] unpacedRounds() {
        double[] millis = new double[Integer.getInteger("rounds", TIMED_ROUNDS)];
        Arrays.setAll(millis, round -> millisOfOneRound());
        return millis;
    }

    /** Prints the named workload's median time, once warm, its result and the process's peak memory. */
    public static void main(String[] args) throws IOException {
        Workload workload = all().get(args[0]).get();
        long warm = System.nanoTime() + Long.getLong("warmUpNanos", WARM_UP_NANOS);
        for (int round = 0; round < Integer.getInteger("warmUpRounds", 3) || System.nanoTime() < warm; round++) {
            workload.millisOfOneRound();
        }
        double[] millis = Boolean.getBoolean("paced") ? workload.pacedRounds() : workload.unpacedRounds();
        Arrays.sort(millis);
        String peakKilobytes = Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmHWM")).map(line -> line.replaceAll("\\D", "")).findAny().orElse("0");
        System.out.printf(Locale.ROOT, "%f %s %s%n", millis[millis.length / 2], workload.result.getAsDouble(),
                peakKilobytes);
    }
}

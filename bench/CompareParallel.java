import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Runs the parallel workloads and applications beside stock java and, with a GPU and nvcc, beside reference.cu. */
final class CompareParallel {
    private final Compare compare;
    private final Map<String, double[]> reference = new LinkedHashMap<>();

    CompareParallel(Compare compare) {
        this.compare = compare;
    }

    private static double statistic(String json, String name) {
        Matcher found = Pattern.compile('"' + name + "\": *([0-9.]+)").matcher(json);
        return found.find() ? Double.parseDouble(found.group(1)) : Double.NaN;
    }

    /** False if there is no GPU to run it on. */
    private boolean runReference(String part) {
        Path program = compare.work.resolve("reference");
        if (!Files.exists(program)) {
            return false;
        }
        compare.output(List.of(program.toString(), part)).lines().map(line -> line.split(" ", 2))
                .forEach(parts -> reference.put(parts[0], Compare.numbers(parts[1])));
        return true;
    }

    void applications() {
        String forced = "--parallel=" + (runReference("cublas") ? "cuda" : "host");
        // A result depends on the number of rounds, so that is the same everywhere.
        String[] rounds = {"-DwarmUpNanos=0", "-DwarmUpRounds=4", "-Drounds=3"};
        List<List<String>> commands = Stream.of(compare.stock, compare.cojvm(forced), compare.cojvm(),
                compare.cojvm(forced, "-n", "2"), compare.cojvm(forced, "-n", "4"))
                .map(command -> Compare.with(command, rounds)).toList();
        Compare.print("%-14s %9s %9s %9s %9s %9s", "ms a step", "java", "1 node", "auto", "2 nodes", "4 nodes");
        Applications.ALL.forEach((name, application) -> {
            int skipped = application.checksItself() ? 1 : 0;
            StringBuilder row = new StringBuilder(" ".repeat(10 * skipped));
            for (Compare.Sample sample : compare.oneAfterTheOther(name, commands.subList(skipped, commands.size()))) {
                row.append(String.format(Locale.ROOT, " %9.3f", sample.millis() / application.steps()));
            }
            Compare.print("%-14s%s", name, row);
        });
        reference.forEach((name, cuda) -> Compare.print("%s, with fused multiply-add: %.3f ms", name, cuda[0]));
    }

    void run() throws IOException {
        boolean hasGpu = runReference("kernels");
        kernels(hasGpu ? "cuda" : "host");
        reference.forEach((name, cuda) -> Compare.print("grey-1GiB in CUDA, %s: %.1f ms", name, cuda[0]));
        if (hasGpu) {
            Compare.print("%s", compare.output(compare.cojvm("--parallel=cuda", "-cp", compare.work.toString(),
                    "Overlap")));
        }
    }

    private void kernels(String backend) throws IOException {
        Path statistics = compare.work.resolve("statistics.json");
        List<List<String>> commands = List.of(
                Compare.with(compare.stock, "-DwarmUpNanos=0", "-DwarmUpRounds=3", "-Drounds=3"),
                compare.cojvm("-DwarmUpNanos=0", "-Drounds=9", "--stats=" + statistics, "--parallel=" + backend));
        Compare.print("%-14s %9s %9s %8s %10s %9s %6s %10s %10s", "", "java ms", "CoJVM ms", "speed-up", "kernel ms",
                "CUDA ms", "ratio", "compile ms", "last bytes");
        double logSum = 0;
        int compared = 0;
        for (String name : ParallelKernels.ALL.keySet()) {
            // Stock java would take hours over a block kernel's threads, so only CUDA checks that one's result.
            boolean hasBlocks = name.startsWith("block-");
            if (hasBlocks && !reference.containsKey(name)) {
                continue;
            }
            List<Compare.Sample> samples = compare.oneAfterTheOther(name, commands.subList(hasBlocks ? 1 : 0, 2));
            double stock = hasBlocks ? Double.NaN : samples.get(0).millis();
            double ours = samples.get(samples.size() - 1).millis();
            String json = Files.readString(statistics);
            double kernel = statistic(json, "last_kernel_us") / 1000;
            double[] cuda = reference.remove(name);
            if (cuda != null) {
                Compare.checkResult(name + " in CUDA", samples.get(0).result(), cuda[1]);
                logSum += Math.log(kernel / cuda[0]);
                compared++;
            }
            Compare.print("%-14s %9.1f %9.3f %8.1f %10.3f %9s %6s %10.0f %10.0f", name, stock, ours, stock / ours, kernel,
                    cuda == null ? "" : String.format(Locale.ROOT, "%.3f", cuda[0]),
                    cuda == null ? "" : String.format(Locale.ROOT, "%.2f", kernel / cuda[0]),
                    statistic(json, "compile_us") / 1000, statistic(json, "last_bytes"));
        }
        if (compared > 0) {
            Compare.print("%-64s %6.2f", "geometric mean", Math.exp(logSum / compared));
        }
    }
}

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs each workload in processes of its own, on stock java and on CoJVM in turn, and prints tables. */
final class Compare {
    static final int TIME_LIMIT_MINUTES = 10;
    private static final int WHOLE_PROCESS_TURNS = setting("TURNS", 3);
    private static final int PAIRED_TURNS = setting("TURNS", 2);
    private static final int ROUNDS = setting("ROUNDS", 15);
    private static final String HEAP = "-Xmx3g";

    record Sample(double millis, double result, double megabytes) {
        static Sample parse(String line) {
            double[] fields = numbers(line);
            return new Sample(fields[0], fields[1], fields[2] / 1024);
        }
    }

    /** One command's times. Those of another command with the same index were taken just before or after. */
    private record Series(double[] times, double megabytes) {
        double time() {
            return median(times);
        }

        double over(Series other) {
            return median(IntStream.range(0, times.length).mapToDouble(i -> times[i] / other.times[i]).toArray());
        }
    }

    final List<String> stock = List.of(Path.of(System.getProperty("java.home"), "bin/java").toString(), HEAP);
    private final Path home;
    final Path work;

    private Compare(Path home, Path work) {
        this.home = home;
        this.work = work;
    }

    public static void main(String[] args) throws IOException {
        Compare compare = new Compare(Path.of(args[0]), Path.of(args[1]));
        List<String> names = List.of(args).subList(2, args.length);
        for (String name : names.isEmpty() ? List.of("matrix", "arrays", "objects", "javac", "hello") : names) {
            switch (name) {
                case "matrix" -> compare.matrix();
                case "arrays" -> compare.oneThread(ArrayKernels.ALL.keySet());
                case "objects" -> compare.oneThread(ObjectPrograms.ALL.keySet());
                case "javac" -> compare.javac();
                case "hello" -> compare.hello();
                case "parallel" -> new CompareParallel(compare).run();
                case "applications" -> new CompareParallel(compare).applications();
                default -> compare.oneThread(List.of(name));
            }
        }
    }

    private static int setting(String name, int otherwise) {
        return System.getenv(name) == null ? otherwise : Integer.parseInt(System.getenv(name));
    }

    private static double median(double[] values) {
        double[] sorted = Arrays.stream(values).sorted().toArray();
        return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
    }

    static void print(String format, Object... values) {
        System.out.printf(Locale.ROOT, format + "%n", values);
    }

    static List<String> with(List<String> command, String... more) {
        return Stream.concat(command.stream(), Stream.of(more)).toList();
    }

    List<String> cojvm(String... options) {
        return with(List.of(home.resolve("bin/cojvm-launch").toString(), HEAP), options);
    }

    String output(List<String> command) {
        try {
            Path file = work.resolve("output");
            Process process = new ProcessBuilder(command).redirectOutput(file.toFile())
                    .redirectError(ProcessBuilder.Redirect.INHERIT).start();
            if (!process.waitFor(TIME_LIMIT_MINUTES, TimeUnit.MINUTES) || process.exitValue() != 0) {
                process.destroy();
                throw new IllegalStateException("failed: " + String.join(" ", command));
            }
            return Files.readString(file).strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static double[] numbers(String line) {
        return Stream.of(line.split(" ")).mapToDouble(Double::parseDouble).toArray();
    }

    static void checkResult(String name, double expected, double actual) {
        if (!(Math.abs(actual - expected) <= 1e-9 * Math.abs(expected))) {
            throw new IllegalStateException(name + " gives " + actual + ", and stock java " + expected);
        }
    }

    private List<String> workload(List<String> command, String name) {
        return with(command, "-cp", work.toString(), "Workload", name);
    }

    /** A sample for each command. The first command's result is the right one. */
    List<Sample> oneAfterTheOther(String name, List<List<String>> commands) {
        List<Sample> samples = commands.stream().map(command -> Sample.parse(output(workload(command, name)))).toList();
        samples.forEach(sample -> checkResult(name, samples.get(0).result(), sample.result()));
        return samples;
    }

    /** A machine's speed drifts, so the commands' processes live side by side and take turns at single rounds. */
    private List<Series> paired(String name, List<List<String>> commands) throws IOException {
        int count = commands.size();
        double[][] millis = new double[count][PAIRED_TURNS * ROUNDS];
        double[][] megabytes = new double[count][PAIRED_TURNS];
        for (int turn = 0; turn < PAIRED_TURNS; turn++) {
            List<PacedProcess> processes = new ArrayList<>();
            for (List<String> command : commands) {
                processes.add(new PacedProcess(workload(with(command, "-Dpaced=true"), name)));
            }
            for (int round = turn * ROUNDS; round < (turn + 1) * ROUNDS; round++) {
                for (int place = round; place < round + count; place++) {
                    millis[place % count][round] = processes.get(place % count).millisOfOneRound();
                }
            }
            List<Sample> samples = new ArrayList<>();
            for (int i = 0; i < count; i++) {
                samples.add(Sample.parse(processes.get(i).finish()));
                checkResult(name, samples.get(0).result(), samples.get(i).result());
                megabytes[i][turn] = samples.get(i).megabytes();
            }
        }
        return IntStream.range(0, count).mapToObj(i -> new Series(millis[i], median(megabytes[i]))).toList();
    }

    private void matrix() throws IOException {
        List<Series> all = paired("matrix", List.of(stock, cojvm(), cojvm("-n", "2", "-Dthreads=2")));
        print("matrix, java, 1 thread            %8.1f ms", all.get(0).time());
        print("matrix, CoJVM, 1 thread           %8.1f ms  %.2f of java's time", all.get(1).time(),
                all.get(1).over(all.get(0)));
        print("matrix, CoJVM, 2 nodes x 1 thread %8.1f ms  %.2f times as fast as 1%n", all.get(2).time(),
                all.get(1).over(all.get(2)));
    }

    private void oneThread(Collection<String> names) throws IOException {
        print("%-14s %9s %9s %6s %14s %8s %9s", "", "java ms", "CoJVM ms", "ratio", "2 nodes over 1", "java MB",
                "CoJVM MB");
        double logSum = 0;
        double twoNodeLogSum = 0;
        for (String name : names) {
            List<Series> all = paired(name, List.of(stock, cojvm(), cojvm("-n", "2")));
            double ratio = all.get(1).over(all.get(0));
            double twoNodeRatio = all.get(2).over(all.get(1));
            logSum += Math.log(ratio);
            twoNodeLogSum += Math.log(twoNodeRatio);
            print("%-14s %9.1f %9.1f %6.2f %14.2f %8.0f %9.0f", name, all.get(0).time(), all.get(1).time(), ratio,
                    twoNodeRatio, all.get(0).megabytes(), all.get(1).megabytes());
        }
        print("%-34s %6.2f %14.2f%n", "geometric mean", Math.exp(logSum / names.size()),
                Math.exp(twoNodeLogSum / names.size()));
    }

    /** The times of each command's whole process. */
    private List<Series> secondsInTurns(List<List<String>> commands) {
        double[][] seconds = new double[commands.size()][WHOLE_PROCESS_TURNS];
        for (int turn = 0; turn < WHOLE_PROCESS_TURNS; turn++) {
            for (int i = 0; i < commands.size(); i++) {
                long start = System.nanoTime();
                output(commands.get(i));
                seconds[i][turn] = (System.nanoTime() - start) / 1e9;
            }
        }
        return Stream.of(seconds).map(some -> new Series(some, Double.NaN)).toList();
    }

    private void hello() {
        String[] program = {"-cp", work.toString(), "Hello"};
        List<Series> all = secondsInTurns(List.of(with(with(stock, "-Xshare:off"), program), cojvm(program),
                with(cojvm("-n", "4"), program), List.of("mpirun", "-n", "4", "--allow-run-as-root", "--oversubscribe",
                        "--mca", "oob_tcp_if_include", "lo", "true")));
        print("hello: java -Xshare:off %.2f s, CoJVM %.2f s, ratio %.2f", all.get(0).time(), all.get(1).time(),
                all.get(1).over(all.get(0)));
        print("hello on 4 nodes: %.2f s, an empty mpirun job %.2f s%n", all.get(2).time(), all.get(3).time());
    }

    /** Compiles java.util and its subpackages from the JDK's sources, and times the whole process. */
    private void javac() throws IOException {
        Path archive = Path.of(System.getProperty("java.home"), "lib/src.zip");
        if (!Files.exists(archive)) {
            print("javac is left out: it needs %s%n", archive);
            return;
        }
        List<String> files = new ArrayList<>();
        try (FileSystem zip = FileSystems.newFileSystem(archive);
                Stream<Path> sources = Files.walk(zip.getPath("java.base/java/util"))) {
            for (Path source : sources.filter(Files::isRegularFile).toList()) {
                Path copy = work.resolve(source.toString());
                Files.createDirectories(copy.getParent());
                files.add(Files.copy(source, copy).toString());
            }
        }
        Files.write(work.resolve("files"), files);
        List<Series> all = secondsInTurns(Stream.of(0, 1).map(side -> with(side == 0 ? stock : cojvm(),
                "com.sun.tools.javac.Main", "-nowarn", "-Xlint:none", "-XDsuppressNotes", "-XDignore.symbol.file",
                "--patch-module", "java.base=" + work.resolve("java.base"), "-d",
                work.resolve("classes" + side).toString(), "@" + work.resolve("files"))).toList());
        try (Stream<Path> classes = Files.walk(work.resolve("classes0"))) {
            for (Path one : classes.filter(Files::isRegularFile).toList()) {
                Path other = work.resolve("classes1").resolve(work.resolve("classes0").relativize(one));
                if (Files.mismatch(one, other) >= 0) {
                    throw new IllegalStateException("javac wrote a different " + one.getFileName());
                }
            }
        }
        print("javac, %d files: java %.1f s, CoJVM %.1f s, ratio %.2f%n", files.size(), all.get(0).time(),
                all.get(1).time(), all.get(1).over(all.get(0)));
    }
}

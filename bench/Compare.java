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
import java.util.stream.Stream;

/** Runs each workload in a process of its own, on stock java and on CoJVM in turn, and prints tables. */
final class Compare {
    private static final int TURNS = Integer.parseInt(System.getenv().getOrDefault("TURNS", "3"));
    private static final String HEAP = "-Xmx3g";

    record Sample(double millis, double result, double megabytes) {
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
                default -> compare.oneThread(List.of(name));
            }
        }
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
            if (!process.waitFor(10, TimeUnit.MINUTES) || process.exitValue() != 0) {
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

    /** The median sample for each command. The first command's result is the right one. */
    List<Sample> inTurns(String name, int turns, List<List<String>> commands) {
        Sample[][] samples = new Sample[commands.size()][turns];
        for (int turn = 0; turn < turns; turn++) {
            for (int i = 0; i < commands.size(); i++) {
                double[] fields = numbers(output(with(commands.get(i), "-cp", work.toString(), "Workload", name)));
                samples[i][turn] = new Sample(fields[0], fields[1], fields[2] / 1024);
                checkResult(name, samples[0][0].result(), fields[1]);
            }
        }
        return Stream.of(samples).map(some -> Stream.of(some).sorted((a, b) -> Double.compare(a.millis(), b.millis()))
                .toList().get(turns / 2)).toList();
    }

    private void matrix() {
        List<Sample> samples = inTurns("matrix", TURNS, List.of(stock, cojvm(), cojvm("-n", "2", "-Dthreads=2")));
        double[] millis = samples.stream().mapToDouble(Sample::millis).toArray();
        print("matrix, java, 1 thread            %8.1f ms", millis[0]);
        print("matrix, CoJVM, 1 thread           %8.1f ms  %.2f of java's time", millis[1], millis[1] / millis[0]);
        print("matrix, CoJVM, 2 nodes x 1 thread %8.1f ms  %.2f times as fast as 1%n", millis[2],
                millis[1] / millis[2]);
    }

    private void oneThread(Collection<String> names) {
        print("%-14s %9s %9s %6s %14s %8s %9s", "", "java ms", "CoJVM ms", "ratio", "2 nodes over 1", "java MB",
                "CoJVM MB");
        double logSum = 0;
        double twoNodeLogSum = 0;
        for (String name : names) {
            List<Sample> samples = inTurns(name, TURNS, List.of(stock, cojvm(), cojvm("-n", "2")));
            double ratio = samples.get(1).millis() / samples.get(0).millis();
            double twoNodeRatio = samples.get(2).millis() / samples.get(1).millis();
            logSum += Math.log(ratio);
            twoNodeLogSum += Math.log(twoNodeRatio);
            print("%-14s %9.1f %9.1f %6.2f %14.2f %8.0f %9.0f", name, samples.get(0).millis(), samples.get(1).millis(),
                    ratio, twoNodeRatio, samples.get(0).megabytes(), samples.get(1).megabytes());
        }
        print("%-34s %6.2f %14.2f%n", "geometric mean", Math.exp(logSum / names.size()),
                Math.exp(twoNodeLogSum / names.size()));
    }

    /** The median time of each command's whole process. */
    private double[] secondsInTurns(List<List<String>> commands) {
        double[][] seconds = new double[commands.size()][TURNS];
        for (int turn = 0; turn < TURNS; turn++) {
            for (int i = 0; i < commands.size(); i++) {
                long start = System.nanoTime();
                output(commands.get(i));
                seconds[i][turn] = (System.nanoTime() - start) / 1e9;
            }
        }
        return Stream.of(seconds).mapToDouble(some -> Arrays.stream(some).sorted().toArray()[TURNS / 2]).toArray();
    }

    private void hello() {
        String[] program = {"-cp", work.toString(), "Hello"};
        double[] seconds = secondsInTurns(List.of(with(with(stock, "-Xshare:off"), program), cojvm(program),
                with(cojvm("-n", "4"), program), List.of("mpirun", "-n", "4", "--allow-run-as-root", "--oversubscribe",
                        "--mca", "oob_tcp_if_include", "lo", "true")));
        print("hello: java -Xshare:off %.2f s, CoJVM %.2f s, ratio %.2f", seconds[0], seconds[1],
                seconds[1] / seconds[0]);
        print("hello on 4 nodes: %.2f s, an empty mpirun job %.2f s%n", seconds[2], seconds[3]);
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
        double[] seconds = secondsInTurns(Stream.of(0, 1).map(side -> with(side == 0 ? stock : cojvm(),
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
        print("javac, %d files: java %.1f s, CoJVM %.1f s, ratio %.2f%n", files.size(), seconds[0], seconds[1],
                seconds[1] / seconds[0]);
    }
}

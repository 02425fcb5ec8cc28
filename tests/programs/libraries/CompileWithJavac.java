// spread
// javac compiles a few hundred of the JDK's own source files, from a thread of another node, to the same bytes.
import java.io.File;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import javax.tools.ToolProvider;

public class CompileWithJavac {
    private static final String MODULE = "java.naming";

    static List<Path> filesIn(Path folder) throws Exception {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(Files::isRegularFile).sorted().toList();
        }
    }

    public static void main(String[] args) throws Exception {
        Path work = Files.createTempDirectory("javac");
        List<String> command = new ArrayList<>(List.of("-nowarn", "-proc:none", "-d", work + "/classes", "--patch-module", MODULE + "=" + work + "/" + MODULE));
        int sources = 0;
        try (FileSystem zip = FileSystems.newFileSystem(Path.of(System.getProperty("java.home"), "lib", "src.zip"))) {
            for (Path source : filesIn(zip.getPath(MODULE))) {
                if (!source.endsWith("module-info.java")) {
                    Path copy = work.resolve(source.toString());
                    Files.createDirectories(copy.getParent());
                    command.add(Files.copy(source, copy).toString());
                    sources++;
                }
            }
        }
        Elsewhere.run(() -> System.out.println("status " + ToolProvider.getSystemJavaCompiler().run(null, null, null, command.toArray(String[]::new))));
        CRC32 checksum = new CRC32();
        List<Path> classes = filesIn(work.resolve("classes"));
        for (Path file : classes) {
            checksum.update(Files.readAllBytes(file));
        }
        System.out.println(sources + " sources, " + classes.size() + " classes, checksum " + checksum.getValue());
        try (Stream<Path> all = Files.walk(work)) {
            all.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
        }
    }
}

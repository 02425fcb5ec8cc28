import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.List;

/** Does what each of its arguments names. As an agent, it changes a text in the class Greeting. */
public class DropIn {
    static class Greeting {
        static String text() {
            return "plain-text";
        }
    }

    public static void premain(String replacement, Instrumentation instrumentation) {
        instrumentation.addTransformer(new ClassFileTransformer() {
            @Override
            public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] file) {
                if (!"DropIn$Greeting".equals(name)) return null;
                String text = new String(file, StandardCharsets.ISO_8859_1);
                return text.replace("plain-text", replacement).getBytes(StandardCharsets.ISO_8859_1);
            }
        }, true);
    }

    static void spin() {
        long start = System.nanoTime();
        var threads = java.lang.management.ManagementFactory.getThreadMXBean();
        while (threads.getCurrentThreadCpuTime() < 500_000_000) {
            while (System.nanoTime() - start < 10_000_000) Thread.onSpinWait();
            start = System.nanoTime();
        }
    }

    static void elsewhere(Runnable body) throws InterruptedException {
        Thread thread = new Thread(body);
        thread.start();
        thread.join();
    }

    static Object answer(String question) throws Exception {
        switch (question) {
            case "child":
                String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
                return new ProcessBuilder(java, "-cp", System.getProperty("java.class.path"), "DropIn", "java.vm.name")
                        .inheritIO().start().waitFor();
            case "processors":
                return Runtime.getRuntime().availableProcessors();
            case "heap":
                return Runtime.getRuntime().maxMemory() >> 20;
            case "loader":
                return DropIn.class.getClassLoader();
            case "direct":
                try {
                    return ByteBuffer.allocateDirect(2 << 20).capacity();
                } catch (OutOfMemoryError e) {
                    return "refused";
                }
            case "fill":
                for (List<long[]> kept = new ArrayList<>(); ; ) kept.add(new long[100_000]);
            case "greet":
                elsewhere(() -> System.out.println(Greeting.text()));
                return "done";
            case "spin":
                elsewhere(DropIn::spin);
                return "done";
            default:
                return System.getProperty(question);
        }
    }

    public static void main(String[] questions) throws Exception {
        for (String question : questions) System.out.println(answer(question));
    }
}

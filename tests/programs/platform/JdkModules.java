// spread
// A little of many of the JDK's modules, from a thread of another node.
import java.io.ByteArrayInputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.MutableCallSite;
import java.lang.reflect.Field;
import java.net.URI;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.SecureRandom;
import java.text.NumberFormat;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;
import java.util.logging.Logger;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;
import javax.xml.parsers.DocumentBuilderFactory;

public class JdkModules {
    static void files() throws Exception {
        Path folder = Files.createTempDirectory("modules");
        Path mapped = folder.resolve("mapped");
        try (FileChannel channel = FileChannel.open(mapped, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
            MappedByteBuffer buffer = channel.map(FileChannel.MapMode.READ_WRITE, 0, 12);
            Elsewhere.run(() -> buffer.putInt(0x41424344).put("efghijkl".getBytes(StandardCharsets.UTF_8)));
            buffer.force();
        }
        Path archive = folder.resolve("archive.zip");
        try (FileSystem zip = FileSystems.newFileSystem(archive, Map.of("create", "true"))) {
            Files.copy(mapped, zip.getPath("entry"));
        }
        try (FileSystem zip = FileSystems.newFileSystem(archive)) {
            System.out.println("mapped and zipped: " + Files.readString(zip.getPath("entry")));
        }
        for (Path path : new Path[] {mapped, archive, folder}) {
            Files.delete(path);
        }
        Path object = FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/java.base/java/lang/Object.class");
        System.out.println("jrt: " + HexFormat.of().formatHex(Files.readAllBytes(object), 0, 4));
    }

    static void unsafe() throws Exception {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        long address = (long) type.getMethod("allocateMemory", long.class).invoke(unsafe, 16);
        Elsewhere.run(() -> type.getMethod("putLong", long.class, long.class).invoke(unsafe, address + 8, 77));
        System.out.println("raw: " + type.getMethod("getAndAddLong", Object.class, long.class, long.class).invoke(unsafe, null, address + 8, 1));
        type.getMethod("freeMemory", long.class).invoke(unsafe, address);
    }

    static void callSite() throws Throwable {
        MutableCallSite site = new MutableCallSite(MethodType.methodType(int.class));
        for (int value : new int[] {1, 2}) {
            Elsewhere.run(() -> site.setTarget(MethodHandles.constant(int.class, value)));
            System.out.println("call site: " + (int) site.dynamicInvoker().invokeExact());
        }
    }

    public static void main(String[] args) throws Exception {
        Elsewhere.run(() -> {
            System.out.println("modules: " + ModuleLayer.boot().modules().size());
            System.out.println("sql: " + java.sql.Date.valueOf("2020-02-29").toLocalDate().plusYears(1) + " " + java.sql.Date.class.getModule());
            System.out.println("package: " + String.class.getPackage() + " " + Logger.getLogger("a.b").getParent().getLevel());
            System.out.println("locale: " + NumberFormat.getInstance(Locale.GERMANY).format(1234567.891));
            byte[] xml = "<a><b>text</b></a>".getBytes(StandardCharsets.UTF_8);
            System.out.println("xml: " + DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(new ByteArrayInputStream(xml)).getDocumentElement().getTextContent());
            Cipher cipher = Cipher.getInstance("AES");
            cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(new byte[16], "AES"));
            System.out.println("aes: " + HexFormat.of().formatHex(cipher.doFinal(xml)));
            System.out.println("random: " + new SecureRandom().nextInt(1));
            files();
            unsafe();
            callSite();
        });
    }
}

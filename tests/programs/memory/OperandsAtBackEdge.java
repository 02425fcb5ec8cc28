// A loop that jumps back to a call has that call's receiver on its operand stack, and nowhere else. javac makes no such
// code.
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.ref.WeakReference;
import java.util.function.Supplier;

public class OperandsAtBackEdge {
    static volatile boolean isDone;
    static WeakReference<Link> newest;
    static int lost;

    static class Link implements Supplier<Object> {
        Link() {
            newest = new WeakReference<>(this);
        }

        @Override
        public Object get() {
            if (!newest.refersTo(this)) lost++;
            return isDone ? null : new Link();
        }
    }

    /** A class Chase with `static Object follow(Supplier link)`, which calls get() on each result until that is null. */
    static byte[] chase() throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        String[] texts = {"Chase", "java/lang/Object", "java/util/function/Supplier", "get", "()Ljava/lang/Object;",
            "follow", "(Ljava/util/function/Supplier;)Ljava/lang/Object;", "Code"};
        // Entries 9 to 11 are the classes, 12 is get's name and type, and 13 the method.
        int[][] entries = {{7, 1}, {7, 2}, {7, 3}, {12, 4, 5}, {11, 11, 12}};
        writeShorts(out, 0xCAFE, 0xBABE, 0, 49, 1 + texts.length + entries.length);
        for (String text : texts) {
            out.writeByte(1);
            out.writeUTF(text);
        }
        for (int[] entry : entries) {
            out.writeByte(entry[0]);
            for (int i = 1; i < entry.length; i++) out.writeShort(entry[i]);
        }
        // aload_0; L: invokeinterface get; dup; ifnonnull L; areturn
        int[] code = {0x2A, 0xB9, 0, 13, 1, 0, 0x59, 0xC7, 0xFF, -6, 0xB0};
        writeShorts(out, 0x21, 9, 10, 0, 0, 1);
        writeShorts(out, 0x9, 6, 7, 1, 8, 0, 12 + code.length, 2, 1, 0, code.length);
        for (int one : code) out.writeByte(one);
        writeShorts(out, 0, 0, 0);
        return bytes.toByteArray();
    }

    static void writeShorts(DataOutputStream out, int... values) throws IOException {
        for (int value : values) out.writeShort(value);
    }

    public static void main(String[] args) throws Exception {
        Class<?> chase = MethodHandles.lookup().defineClass(chase());
        new Thread(() -> {
            for (int i = 0; i < 60; i++) System.gc();
            isDone = true;
        }).start();
        chase.getMethod("follow", Supplier.class).invoke(null, new Link());
        System.out.println(lost + " lost");
    }
}

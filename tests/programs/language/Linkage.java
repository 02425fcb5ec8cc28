// jars: asm.jar
// Bytecode that javac would not write: subroutines, dynamic constants, and classes that must fail to link.
import static org.objectweb.asm.Opcodes.*;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationTargetException;
import java.util.Map;
import java.util.function.Consumer;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.ConstantDynamic;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;

public class Linkage {
    private static int bootstraps;
    private static int secret;

    public static long constant(MethodHandles.Lookup lookup, String name, Class<?> type, int seed) {
        if (name.equals("broken")) {
            throw new IllegalStateException("bootstrap " + ++bootstraps);
        }
        return seed * 1000L + ++bootstraps;
    }

    static final class Loader extends ClassLoader {
        private final Map<String, byte[]> own;

        Loader(ClassLoader parent, Map<String, byte[]> own) {
            super(parent);
            this.own = own;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            Class<?> loaded = findLoadedClass(name);
            byte[] bytes = own.get(name);
            return loaded != null ? loaded
                    : bytes != null ? defineClass(name, bytes, 0, bytes.length) : super.loadClass(name, resolve);
        }
    }

    /** A class with one method, public static Object run(), or the given descriptor. */
    static byte[] classWith(int version, String name, String parent, String descriptor, Consumer<MethodVisitor> body) {
        ClassWriter writer = new ClassWriter(0);
        writer.visit(version, ACC_PUBLIC, name, null, parent, null);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC | ACC_STATIC, "run", descriptor, null, null);
        body.accept(code);
        code.visitInsn(ARETURN);
        code.visitMaxs(4, 3);
        return writer.toByteArray();
    }

    static byte[] plain(int version, String name, Consumer<MethodVisitor> body) {
        return classWith(version, name, "java/lang/Object", "()Ljava/lang/Object;", body);
    }

    static void show(String label, ClassLoader loader) {
        for (int attempt = 0; attempt < 2; attempt++) {
            Object outcome;
            try {
                outcome = loader.loadClass("Made").getMethod("run").invoke(null);
            } catch (InvocationTargetException failure) {
                outcome = failure.getCause().getClass();
            } catch (ReflectiveOperationException | LinkageError failure) {
                outcome = failure.getClass();
            }
            System.out.println(label + ": " + outcome);
        }
    }

    static Loader loaderOf(Map<String, byte[]> classes) {
        return new Loader(Linkage.class.getClassLoader(), classes);
    }

    static void run(String label, int version, Consumer<MethodVisitor> body) {
        show(label, loaderOf(Map.of("Made", plain(version, "Made", body))));
    }

    static void ops(MethodVisitor code, int... opcodes) {
        for (int opcode : opcodes) {
            code.visitInsn(opcode);
        }
    }

    static void subroutine(MethodVisitor code) {
        Label routine = new Label();
        Label end = new Label();
        code.visitLdcInsn("x");
        code.visitVarInsn(ASTORE, 0);
        code.visitJumpInsn(JSR, routine);
        code.visitInsn(ICONST_1);
        code.visitVarInsn(ISTORE, 2);
        code.visitJumpInsn(JSR, routine);
        code.visitIincInsn(2, 300);
        code.visitJumpInsn(GOTO, end);
        code.visitLabel(routine);
        code.visitVarInsn(ASTORE, 1);
        code.visitVarInsn(ALOAD, 0);
        code.visitLdcInsn("y");
        code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/String", "concat", "(Ljava/lang/String;)Ljava/lang/String;", false);
        code.visitVarInsn(ASTORE, 0);
        code.visitVarInsn(RET, 1);
        code.visitLabel(end);
        code.visitVarInsn(ALOAD, 0);
    }

    static void dynamicConstant(MethodVisitor code, String name) {
        String descriptor = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Class;I)J";
        code.visitLdcInsn(new ConstantDynamic(name, "J", new Handle(H_INVOKESTATIC, "Linkage", "constant", descriptor, false), 7));
        code.visitMethodInsn(INVOKESTATIC, "java/lang/Long", "valueOf", "(J)Ljava/lang/Long;", false);
    }

    static void illTyped(int version) {
        run("int as reference", version, code -> ops(code, ICONST_1));
        run("underflow", version, code -> ops(code, POP, ACONST_NULL));
        run("overflow", version, code -> ops(code, ACONST_NULL, DUP, DUP2, DUP));
        run("half a long", version, code -> ops(code, ACONST_NULL, LCONST_0, POP, POP));
        run("unset local", version, code -> code.visitVarInsn(ALOAD, 1));
        run("local out of range", version, code -> code.visitVarInsn(ALOAD, 3));
        run("uninitialised", version, code -> code.visitTypeInsn(NEW, "java/lang/Object"));
        run("wrong array", version, code -> {
            ops(code, ICONST_1);
            code.visitIntInsn(NEWARRAY, T_INT);
            ops(code, ICONST_0, AALOAD);
        });
        run("wrong receiver", version, code -> {
            code.visitLdcInsn("text");
            code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/Thread", "getName", "()Ljava/lang/String;", false);
        });
        run("protected clone", version, code -> {
            code.visitLdcInsn("text");
            code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/Object", "clone", "()Ljava/lang/Object;", false);
        });
        run("branch without a map", version, code -> {
            Label next = new Label();
            code.visitJumpInsn(GOTO, next);
            code.visitLabel(next);
            code.visitLdcInsn("reached");
        });
    }

    static void unlinkable() {
        run("missing class", V17, code -> code.visitFieldInsn(GETSTATIC, "Absent", "x", "Ljava/lang/Object;"));
        run("missing field", V17, code -> code.visitFieldInsn(GETSTATIC, "Linkage", "x", "Ljava/lang/Object;"));
        run("missing method", V17, code -> code.visitMethodInsn(INVOKESTATIC, "Linkage", "x", "()Ljava/lang/Object;", false));
        run("not static", V17, code -> code.visitMethodInsn(INVOKESTATIC, "java/lang/String", "trim", "()Ljava/lang/String;", false));
        run("not exported", V17, code -> code.visitMethodInsn(INVOKESTATIC, "jdk/internal/misc/VM", "getRuntimeArguments", "()[Ljava/lang/String;", false));
        run("private field", V17, code -> {
            code.visitFieldInsn(GETSTATIC, "Linkage", "secret", "I");
            ops(code, ACONST_NULL);
        });
        run("not an implementation", V17, code -> {
            code.visitLdcInsn("text");
            code.visitMethodInsn(INVOKEINTERFACE, "java/util/List", "iterator", "()Ljava/util/Iterator;", true);
        });
        run("too new", V17 + 1, code -> ops(code, ACONST_NULL));
        for (String parent : new String[] {"java/lang/String", "java/util/List", "Made"}) {
            byte[] bytes = classWith(V17, "Made", parent, "()Ljava/lang/Object;", code -> ops(code, ACONST_NULL));
            show("extends " + parent, loaderOf(Map.of("Made", bytes)));
        }
    }

    /** Two loaders each have a class Token, and one hands its own to the other. */
    static void confusedLoaders() throws ClassNotFoundException {
        byte[] token = plain(V17, "Token", code -> ops(code, ACONST_NULL));
        byte[] source = classWith(V17, "Source", "java/lang/Object", "()LToken;", code -> ops(code, ACONST_NULL));
        byte[] user = plain(V17, "Made", code -> code.visitMethodInsn(INVOKESTATIC, "Source", "run", "()LToken;", false));
        Loader parent = loaderOf(Map.of("Token", token, "Source", source));
        Loader early = new Loader(parent, Map.of("Token", token, "Made", user));
        parent.loadClass("Token");
        early.loadClass("Token");
        show("constraint broken before the call", early);
        Loader late = new Loader(parent, Map.of("Token", token, "Made", user));
        show("constraint holds", late);
        try {
            System.out.println(late.loadClass("Token"));
        } catch (LinkageError failure) {
            System.out.println("constraint broken after the call: " + failure.getClass());
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Elsewhere.run(() -> {
            run("subroutine", V1_4, Linkage::subroutine);
            run("subroutine in a new class", V17, Linkage::subroutine);
            run("dynamic constant", V17, code -> dynamicConstant(code, "sound"));
            run("failing dynamic constant", V17, code -> dynamicConstant(code, "broken"));
            System.out.println("bootstraps: " + bootstraps + ", secret " + secret);
            illTyped(V1_5);
            illTyped(V17);
            unlinkable();
            confusedLoaders();
        });
    }
}

// Hot methods that are very long, that have a loop with two entries, or that keep operands on the stack through a loop.
// jars: asm.jar
import java.lang.invoke.MethodHandles;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

public class AwkwardMethods implements Opcodes {
    private static final int ARGUMENT = 1;
    private static final int SUM = 2;

    static IntUnaryOperator define(String name, Consumer<MethodVisitor> body) throws ReflectiveOperationException {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        writer.visit(V1_5, ACC_PUBLIC, name, null, "java/lang/Object", new String[] {"java/util/function/IntUnaryOperator"});
        MethodVisitor constructor = writer.visitMethod(ACC_PUBLIC, "<init>", "()V", null, null);
        constructor.visitVarInsn(ALOAD, 0);
        constructor.visitMethodInsn(INVOKESPECIAL, "java/lang/Object", "<init>", "()V", false);
        constructor.visitInsn(RETURN);
        constructor.visitMaxs(0, 0);
        MethodVisitor code = writer.visitMethod(ACC_PUBLIC, "applyAsInt", "(I)I", null, null);
        code.visitInsn(ICONST_1);
        code.visitVarInsn(ISTORE, SUM);
        body.accept(code);
        code.visitVarInsn(ILOAD, SUM);
        code.visitInsn(IRETURN);
        code.visitMaxs(0, 0);
        return (IntUnaryOperator) MethodHandles.lookup().defineClass(writer.toByteArray()).getConstructor().newInstance();
    }

    static void mix(MethodVisitor code, int factor) {
        code.visitVarInsn(ILOAD, SUM);
        code.visitIntInsn(SIPUSH, factor);
        code.visitInsn(IMUL);
        code.visitVarInsn(ILOAD, ARGUMENT);
        code.visitInsn(IXOR);
        code.visitVarInsn(ISTORE, SUM);
    }

    static void repeatFrom(MethodVisitor code, Label start) {
        code.visitIincInsn(ARGUMENT, -1);
        code.visitVarInsn(ILOAD, ARGUMENT);
        code.visitJumpInsn(IFGT, start);
    }

    static void veryLong(MethodVisitor code) {
        for (int step = 0; step < 2000; step++) {
            mix(code, 2 * step + 1);
        }
    }

    static void twoEntries(MethodVisitor code) {
        Label first = new Label();
        Label second = new Label();
        code.visitVarInsn(ILOAD, ARGUMENT);
        code.visitInsn(ICONST_1);
        code.visitInsn(IAND);
        code.visitJumpInsn(IFEQ, second);
        code.visitLabel(first);
        mix(code, 31);
        code.visitLabel(second);
        mix(code, 17);
        repeatFrom(code, first);
    }

    static void operandsThroughLoop(MethodVisitor code) {
        Label start = new Label();
        code.visitLdcInsn("kept");
        code.visitVarInsn(ILOAD, ARGUMENT);
        code.visitInsn(I2L);
        code.visitLabel(start);
        mix(code, 31);
        code.visitVarInsn(ILOAD, SUM);
        code.visitInsn(I2L);
        code.visitInsn(LADD);
        repeatFrom(code, start);
        code.visitInsn(L2I);
        code.visitInsn(SWAP);
        code.visitMethodInsn(INVOKEVIRTUAL, "java/lang/String", "length", "()I", false);
        code.visitInsn(IADD);
        code.visitVarInsn(ISTORE, SUM);
    }

    static void subroutine(MethodVisitor code) {
        Label start = new Label();
        Label routine = new Label();
        Label end = new Label();
        code.visitLabel(start);
        code.visitJumpInsn(JSR, routine);
        mix(code, 5);
        code.visitJumpInsn(JSR, routine);
        repeatFrom(code, start);
        code.visitJumpInsn(GOTO, end);
        code.visitLabel(routine);
        code.visitVarInsn(ASTORE, SUM + 1);
        mix(code, 31);
        code.visitVarInsn(RET, SUM + 1);
        code.visitLabel(end);
    }

    static void run(String name, Consumer<MethodVisitor> body) throws ReflectiveOperationException {
        IntUnaryOperator method = define(name, body);
        long sum = method.applyAsInt(300_000);
        for (int call = 0; call < 20_000; call++) {
            sum = 31 * sum + method.applyAsInt(call % 20);
        }
        System.out.println(name + " " + sum);
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        run("VeryLong", AwkwardMethods::veryLong);
        run("TwoEntries", AwkwardMethods::twoEntries);
        run("OperandsThroughLoop", AwkwardMethods::operandsThroughLoop);
        run("Subroutine", AwkwardMethods::subroutine);
    }
}

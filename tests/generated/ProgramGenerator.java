import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.function.IntFunction;

/**
 * Writes two Java programs for each seed, which print a checksum for each of their methods. Those of GeneratedN mix
 * arithmetic, arrays, objects, nested loops, calls and exceptions; those of KernelsN are {@code @Parallel} loops.
 * Usage: ProgramGenerator FOLDER FIRST_SEED LAST_SEED
 */
public final class ProgramGenerator {
    private static final int METHODS = 14;
    private static final int KERNELS = 6;

    private static final String DATA = """
                static class Cell {
                    int intField = 1; long longField = 2; float floatField = 3; double doubleField = 4;
                    byte small; char letter; Cell link;
                    int constant = 5; int[] table = TABLE;
                    int step(int value) { return value + intField; }
                }
                static class Doubler extends Cell { @Override int step(int value) { return value * 2 - small; } }
                static final class Divider extends Doubler { @Override int step(int value) { return 1000 / (value & 63); } }

                static final int[] TABLE = {6, 7};
                static int intStatic; static long longStatic; static float floatStatic; static double doubleStatic;
                static volatile int counter;
                static int[] ints = new int[70]; static long[] longs = new long[64];
                static float[] floats = new float[61]; static double[] doubles = new double[67];
                static byte[] bytes = new byte[64];
                static Cell[] cells = {new Cell(), new Cell(), new Doubler(), new Divider(), null};
                // What the guards test.
                static Cell[] maybes = {cells[0], cells[1], cells[0], null};
                static Object[] anything = {cells[0], cells[1], new long[] {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}};
                static int[][][] matrices = {{ints}, {ints, TABLE}, {TABLE}, {ints}, {}};
            """;

    private static final String LOCALS = """
            int int1 = int0 * 3, int2 = 5; long long1 = long0 + 1, long2 = 11; Cell own = new Cell();
            float float0 = int0 / 3f, float1 = 2, float2 = long0; double double0 = long0 / 7.0, double1 = 1, double2 = int0;
            """;

    private static final String CHECKSUM = """
            int0 + int1 * 3L + int2 * 5L + long0 + long1 * 7 + long2 * 9 + own.intField + own.longField
            + Float.hashCode(float0 + float1) + Float.hashCode(float2) + Double.hashCode(double0 + double1) + Double.hashCode(double2)""";

    private static final String METHODS_FRAME = """
            public class %s {
            %s
                static long state() {
                    return intStatic + longStatic * 3 + Float.hashCode(floatStatic) + Double.hashCode(doubleStatic) + counter
                            + java.util.Arrays.deepHashCode(new Object[] {ints, longs, floats, doubles, bytes});
                }

                interface Method { long run(int int0, long long0, Cell cell, int[] alias, Cell maybe, Object any, int[][] rows); }

                // The arguments grow stranger late, so that compiled code meets cases that it was not made for.
                static void exercise(String name, Method method) {
                    long sum = 0;
                    for (int round = 0; round < 3000; round++) {
                        int seed = round < 2500 ? round %% 50 + 1 : round * 0x9E3779B1 >> (round & 31);
                        Cell cell = cells[round %% (round < 2000 ? 2 : round < 2800 ? 4 : 5)];
                        try {
                            sum = sum * 31 + method.run(seed, (long) seed * seed - 9, cell, round %% 700 == 699 ? new int[9] : ints,
                                    maybes[round %% 4], anything[round %% 3], matrices[round %% 5]);
                        } catch (RuntimeException e) {
                            sum = sum * 37 + e.getClass().getName().length();
                        }
                    }
                    System.out.println(name + " " + sum + " " + state());
                }
            %s
                public static void main(String[] args) {
            %s    }
            }
            """;

    private static final String KERNELS_FRAME = """
            // offloaded: 1
            import java.lang.annotation.ElementType;
            import java.lang.annotation.Target;

            public class %s {
                @Target(ElementType.TYPE_USE) @interface Parallel {}
                @Target(ElementType.TYPE_USE) @interface Reduce {}
            %s
                static int shared;
                static long[][] totals;

                interface Kernel { long run(long[] out, int[] alias); }

                // After a failure only the exception is certain, since later iterations may have run.
                static void exercise(String name, Kernel kernel) {
                    long[] out = new long[1500];
                    shared = 0;
                    totals = new long[2][4];
                    try {
                        long reduced = kernel.run(out, java.util.Arrays.copyOf(ints, 40));
                        System.out.println(name + " " + reduced + " " + shared + " " + java.util.Arrays.deepHashCode(new Object[] {out, totals}));
                    } catch (RuntimeException e) {
                        System.out.println(name + " " + e);
                    }
                }
            %s
                public static void main(String[] args) {
                    java.util.Random random = new java.util.Random(1);
                    java.util.Arrays.setAll(ints, i -> random.nextInt() >> i);
                    java.util.Arrays.setAll(longs, i -> random.nextLong() >> i);
                    java.util.Arrays.setAll(doubles, i -> longs[i & 63] / 3.0);
                    for (int i = 0; i < floats.length; i++) floats[i] = ints[i] / 7f;
                    intStatic = -77; longStatic = 1L << 40; floatStatic = 0.3f; doubleStatic = -1e-3;
            %s    }
            }
            """;

    /** Each has 1,500 iterations, whose number is `at`, and sets `int0`. */
    private static final String[] PARALLEL_LOOPS = {
        "for (@Parallel int at = 0; at < out.length; at++) { { int int0 = at;",
        "for (@Parallel int at = out.length - 1; at >= 0; at--) { { int int0 = at * 0x9E3779B1 >> at;",
        "for (@Parallel int at = 0, wraps = 5; at < out.length; at++, wraps += 0x50000001) { { int int0 = wraps;",
        "for (@Parallel int far = -2_100_000_000; far < 2_100_000_000; far += 2_800_000) { { int int0 = far, at = (int) ((far + 2_100_000_000L) / 2_800_000);",
        "for (@Parallel int y = 0; y < 30; y++) { for (@Parallel int x = 0; x < 50; x++) { int at = y * 50 + x, int0 = x - y * 613;",
    };

    private final Random random;

    private ProgramGenerator(long seed) {
        random = new Random(seed * 0x9E3779B97F4A7C15L);
    }

    private String method(int number) {
        Statements statements = new Statements(random, false, number % 3 != 0 ? "method" + (number - 1) : null);
        return """
                static long method%d(int int0, long long0, Cell cell, int[] alias, Cell maybe, Object any, int[][] rows) {
                %s%s%sreturn %s;
                }
                """.formatted(number, LOCALS, statements.block(3), statements.block(2), CHECKSUM);
    }

    private String kernel(int number) {
        Statements statements = new Statements(random, true, null);
        return """
                static long method%d(long[] out, int[] alias) {
                @Reduce long sum = 3; @Reduce int least = 1 << 30; @Reduce int[] product = {7};
                %s
                long long0 = (long) int0 * int0 - 9; Cell cell = cells[at %% 3], maybe = maybes[at %% 4];
                Object any = anything[at %% 3]; int[][] rows = matrices[at %% 5];
                %s%s%sout[at] = %s;
                } }
                return sum + least * 31L + product[0];
                }
                """.formatted(number, PARALLEL_LOOPS[random.nextInt(PARALLEL_LOOPS.length)], LOCALS, statements.block(3),
                        statements.block(2), CHECKSUM);
    }

    private void write(Path folder, String name, String frame, int count, IntFunction<String> method) throws IOException {
        StringBuilder methods = new StringBuilder();
        StringBuilder calls = new StringBuilder();
        for (int number = 0; number < count; number++) {
            methods.append(method.apply(number));
            calls.append("exercise(\"method%d\", %s::method%1$d);\n".formatted(number, name));
        }
        Files.writeString(folder.resolve(name + ".java"), frame.formatted(name, DATA, methods, calls));
    }

    public static void main(String[] args) throws IOException {
        Path folder = Path.of(args[0]);
        for (long seed = Long.parseLong(args[1]); seed <= Long.parseLong(args[2]); seed++) {
            ProgramGenerator generator = new ProgramGenerator(seed);
            generator.write(folder, "Generated" + seed, METHODS_FRAME, METHODS, generator::method);
            generator.write(folder, "Kernels" + seed, KERNELS_FRAME, KERNELS, generator::kernel);
        }
    }
}

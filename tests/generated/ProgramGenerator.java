import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Writes seeded Java programs that mix arithmetic, arrays, objects, loops, calls and exceptions, and print a checksum
 * for each of their methods. Usage: ProgramGenerator FOLDER FIRST_SEED LAST_SEED
 */
public final class ProgramGenerator {
    private static final int METHODS = 14;
    private static final String[] TYPES = {"int", "long", "float", "double"};
    private static final String FRAME = """
            public class Generated%d {
                static class Cell {
                    int intField = 1; long longField = 2; float floatField = 3; double doubleField = 4;
                    byte small; char letter; Cell link;
                    int step(int value) { return value + intField; }
                }
                static class Doubler extends Cell { @Override int step(int value) { return value * 2 - small; } }
                static final class Divider extends Doubler { @Override int step(int value) { return 1000 / (value & 63); } }

                static int intStatic; static long longStatic; static float floatStatic; static double doubleStatic;
                static volatile int counter;
                static int[] ints = new int[70]; static long[] longs = new long[64];
                static float[] floats = new float[61]; static double[] doubles = new double[67];
                static byte[] bytes = new byte[64];
                static Cell[] cells = {new Cell(), new Cell(), new Doubler(), new Divider(), null};

                static long state() {
                    return intStatic + longStatic * 3 + Float.hashCode(floatStatic) + Double.hashCode(doubleStatic) + counter
                            + java.util.Arrays.deepHashCode(new Object[] {ints, longs, floats, doubles, bytes});
                }

                interface Method { long run(int int0, long long0, Cell cell, int[] alias); }

                // The arguments grow stranger late, so that compiled code meets cases that it was not made for.
                static void exercise(String name, Method method) {
                    long sum = 0;
                    for (int round = 0; round < 3000; round++) {
                        int seed = round < 2500 ? round %% 50 + 1 : round * 0x9E3779B1 >> (round & 31);
                        Cell cell = cells[round %% (round < 2000 ? 2 : round < 2800 ? 4 : 5)];
                        try {
                            sum = sum * 31 + method.run(seed, (long) seed * seed - 9, cell, round %% 700 == 699 ? new int[9] : ints);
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

    private final Random random;
    private final List<String> indices = new ArrayList<>();
    private int names;
    private int method;

    private ProgramGenerator(long seed) {
        random = new Random(seed * 0x9E3779B97F4A7C15L);
    }

    private String pick(String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private String literal(String type) {
        return switch (type) {
            case "int" -> pick("0", "1", "(-1)", "2", "7", "31", "33", "255", "Integer.MIN_VALUE", "Integer.MAX_VALUE");
            case "long" -> pick("0L", "(-1L)", "3L", "65L", "(1L << 32)", "Long.MIN_VALUE", "Long.MAX_VALUE");
            case "float" -> pick("0f", "(-0f)", "0.1f", "1.5f", "3e9f", "Float.NaN", "Float.MIN_VALUE");
            default -> pick("0d", "(-0d)", "0.1", "(-2.5)", "1e19", "Double.NEGATIVE_INFINITY", "Double.MAX_VALUE");
        };
    }

    private String index() {
        if (!indices.isEmpty() && random.nextInt(4) != 0) {
            return indices.get(random.nextInt(indices.size())) + pick("", "", "", " + 1", " - 1", " * 2", " + int0");
        }
        return "int" + random.nextInt(3) + pick(" & 31", " & 31", " & 63", " % 60");
    }

    private String place(String type) {
        return switch (random.nextInt(7)) {
            case 0 -> type + "Static";
            case 1 -> pick("cell", "own") + "." + type + "Field";
            case 2, 3 -> (type.equals("int") ? pick("ints", "alias") : type + "s") + "[" + index() + "]";
            default -> type + random.nextInt(3);
        };
    }

    private String condition(int depth) {
        String type = pick(TYPES);
        return switch (random.nextInt(8)) {
            case 0 -> "cell instanceof Doubler";
            case 1 -> "(" + condition(depth - 1) + pick(" && ", " || ") + condition(depth - 1) + ")";
            default -> place(type) + pick(" < ", " <= ", " > ", " >= ", " == ", " != ") + expression(type, depth - 1);
        };
    }

    private String call(String type, int depth) {
        String first = expression(type, depth);
        if (random.nextInt(3) == 0) {
            return "Math." + pick("min", "max") + "(" + first + ", " + expression(type, depth) + ")";
        }
        return switch (type) {
            case "int" -> pick("cell.step", "own.step", "Math.abs", "Integer.bitCount", "Integer.numberOfLeadingZeros", "(byte) ", "(char) ", "(short) ");
            case "long" -> pick("Math.abs", "Long.reverseBytes", "Math.negateExact", "(long) Long.numberOfTrailingZeros");
            case "float" -> pick("Math.abs", "Math.signum", "(float) Math.round");
            default -> pick("Math.sqrt", "Math.floor", "Math.ceil", "Math.rint", "Math.abs");
        } + "(" + first + ")";
    }

    private String operator(String type) {
        boolean isWhole = type.equals("int") || type.equals("long");
        return isWhole && random.nextBoolean() ? pick("&", "|", "^", "<<", ">>", ">>>") : pick("+", "+", "-", "-", "*", "*", "/", "%");
    }

    private String expression(String type, int depth) {
        return switch (depth <= 0 ? random.nextInt(3) : random.nextInt(10)) {
            case 0 -> literal(type);
            case 1, 2 -> place(type);
            case 3 -> "((" + type + ") " + expression(pick(TYPES), depth - 1) + ")";
            case 4 -> "(" + condition(depth) + " ? " + expression(type, depth - 1) + " : " + expression(type, depth - 1) + ")";
            case 5 -> "(" + call(type, depth - 1) + ")";
            default -> "(" + expression(type, depth - 1) + " " + operator(type) + " " + expression(type, depth - 1) + ")";
        };
    }

    private String loop(int depth) {
        String index = "i" + names++;
        String header = pick("# = 0; # < 60; #++", "# = 1; # < alias.length; #++", "# = 40; # >= 0; # -= 3", "# = int0 & 7; # <= (int1 & 31); #++");
        indices.add(index);
        String exit = random.nextInt(4) == 0 ? "if (" + condition(1) + ") " + pick("break;\n", "continue;\n") : "";
        String body = exit + block(depth);
        indices.remove(index);
        return "for (int " + header.replace("#", index) + ") {\n" + body + "}\n";
    }

    private String statement(int depth) {
        String type = pick(TYPES);
        return switch (depth <= 0 ? 9 + random.nextInt(9) : random.nextInt(18)) {
            case 0, 1 -> "if (" + condition(2) + ") {\n" + block(depth - 1) + "} else {\n" + block(depth - 1) + "}\n";
            case 2, 3, 4 -> indices.size() < 2 ? loop(indices.isEmpty() ? depth - 1 : 0) : "counter++;\n";
            case 5, 6 -> "try {\n" + block(depth - 1) + "} catch (" + pick("ArithmeticException", "IndexOutOfBoundsException", "RuntimeException")
                    + " e" + names++ + ") {\n" + block(0) + pick("}\n", "} finally {\nint2++;\n}\n");
            case 7 -> "switch (" + expression("int", 1) + " % 5) {\ncase 0:\n" + block(0) + "case 1:\n" + block(depth - 1) + "break;\ncase "
                    + pick("2", "-4", "1000") + ":\n" + block(0) + "}\n";
            case 8 -> "synchronized (" + pick("cell", "own") + ") {\n" + block(depth - 1) + "}\n";
            case 9 -> pick("own = new Cell();\n", "own = new Doubler();\n", "own.link = cell;\n", "if (own.link != null) own = own.link;\n");
            case 10 -> pick("own.small", "cell.letter", "bytes[" + index() + "]") + " += " + expression("int", 1) + ";\nint1 ^= own.small + own.letter;\n";
            case 11 -> method > 0 && method % 3 != 0 && indices.isEmpty() ? "long1 += method" + (method - 1) + "(int1, long2, own, alias);\n" : "int0--;\n";
            default -> place(type) + " " + pick("", operator(type)) + "= " + expression(type, 3) + ";\n";
        };
    }

    private String block(int depth) {
        StringBuilder text = new StringBuilder();
        for (int count = 1 + random.nextInt(3); count > 0; count--) {
            text.append(statement(depth));
        }
        return text.toString();
    }

    private String program(long seed) {
        StringBuilder methods = new StringBuilder();
        StringBuilder calls = new StringBuilder();
        for (method = 0; method < METHODS; method++) {
            methods.append("""
                    static long method%d(int int0, long long0, Cell cell, int[] alias) {
                    int int1 = int0 * 3, int2 = 5; long long1 = long0 + 1, long2 = 11; Cell own = new Cell();
                    float float0 = int0 / 3f, float1 = 2, float2 = long0; double double0 = long0 / 7.0, double1 = 1, double2 = int0;
                    %s%sreturn int0 + int1 * 3L + int2 * 5L + long0 + long1 * 7 + long2 * 9 + own.intField + own.longField
                    + Float.hashCode(float0 + float1) + Float.hashCode(float2) + Double.hashCode(double0 + double1) + Double.hashCode(double2);
                    }
                    """.formatted(method, block(3), block(2)));
            calls.append("exercise(\"method%d\", Generated%d::method%1$d);\n".formatted(method, seed));
        }
        return FRAME.formatted(seed, methods, calls);
    }

    public static void main(String[] args) throws IOException {
        for (long seed = Long.parseLong(args[1]); seed <= Long.parseLong(args[2]); seed++) {
            Files.writeString(Path.of(args[0], "Generated" + seed + ".java"), new ProgramGenerator(seed).program(seed));
        }
    }
}

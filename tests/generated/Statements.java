import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;

/** Random statements for the body of one method, or of one {@code @Parallel} loop. */
final class Statements {
    /** A loop's header with # for its counter, and what makes an index of that. */
    private record Counter(String header, String index) {}

    private static final List<Counter> PLAIN_COUNTERS = List.of(
            new Counter("int # = 0; # < 60; #++", "#"),
            new Counter("int # = 1; # < alias.length; #++", "#"),
            new Counter("int # = 40; # >= 0; # -= 3", "#"),
            new Counter("int # = 9; # > 2; #--", "#"),
            new Counter("int # = int0 & 7; # <= (int1 & 31); #++", "#"));
    /** Each overflows, or starts further from its bound than its type can say, and ends within some 30 steps. */
    private static final List<Counter> WRAPPING_COUNTERS = List.of(
            new Counter("int # = -0x20000000 + (int0 & 255); # < 0x68000000; # += 0x50000000", "(# >>> 27)"),
            new Counter("int # = int0; # > -0x68000000; # -= 0x30000001", "(# & 31)"),
            new Counter("int # = int1 | 0x80000000; # <= 0x70000000; # += 0x08000001", "(# >>> 27)"),
            new Counter("int # = Integer.MAX_VALUE - (int0 & 15); # > 0; #++", "(Integer.MAX_VALUE - #)"),
            new Counter("int # = Integer.MAX_VALUE - 5; # != Integer.MIN_VALUE + 9; #++", "(# - (Integer.MAX_VALUE - 5))"),
            new Counter("int # = Integer.MIN_VALUE + (int0 & 15); # <= 0; # -= 2", "(# + Integer.MIN_VALUE)"),
            new Counter("byte # = (byte) int0; # < 100; # += 80", "(# & 31)"),
            new Counter("long # = long0; # < 0x6800000000000000L; # += 0x5000000000000000L", "((int) (# >>> 59))"));

    /** A test that an argument fails every few calls, and an int that can be read if it passes. */
    private record Guard(String fails, String value) {}

    private static final List<Guard> GUARDS = List.of(
            new Guard("maybe == null", "maybe.constant"),
            new Guard("maybe == null", "maybe.table.length"),
            new Guard("!(any instanceof Cell)", "((Cell) any).table[1]"),
            new Guard("rows.length == 0", "rows[0].length"));

    private final Random random;
    private final boolean isKernel;
    /** The method that the code may call, or null. */
    private final String callee;
    private final Expressions values;
    private final List<String> labels = new ArrayList<>();
    private int names;

    Statements(Random random, boolean isKernel, String callee) {
        this.random = random;
        this.isKernel = isKernel;
        this.callee = callee;
        values = new Expressions(random, isKernel);
    }

    private String pick(String... choices) {
        return values.pick(choices);
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Leaves one of the loops around the code, or its iteration, or the method. */
    private String exit() {
        return !isKernel && random.nextInt(4) == 0 ? "return int1;\n" : pick("break ", "continue ") + pick(labels) + ";\n";
    }

    private String guard(Guard guard) {
        values.guarded.add(guard.value());
        return "if (" + guard.fails() + ") " + exit();
    }

    /** What the tests in the code guard is forgotten after it. */
    private String scope(Supplier<String> code) {
        int known = values.guarded.size();
        String text = code.get();
        values.guarded.subList(known, values.guarded.size()).clear();
        return text;
    }

    private String body(int depth) {
        String start = switch (random.nextInt(5)) {
            case 0 -> "if (" + values.condition(1) + ") " + exit();
            case 1 -> guard(pick(GUARDS));
            default -> "";
        };
        return start + sequence(depth);
    }

    private String countedLoop(int depth) {
        String name = "i" + names++;
        Counter counter = pick(random.nextInt(3) == 0 ? WRAPPING_COUNTERS : PLAIN_COUNTERS);
        values.indices.add(counter.index().replace("#", name));
        labels.add(name);
        String body = scope(() -> body(depth));
        labels.remove(name);
        values.indices.remove(values.indices.size() - 1);
        String use = random.nextBoolean() ? pick("int2", "long2", "float2") + " += " + name + pick("", " * 613", " * 613L") + ";\n" : "";
        return name + ": for (" + counter.header().replace("#", name) + ") {\n" + use + body + "}\n";
    }

    /** Its body runs at least once, so a test in it that leaves an outer loop also guards what follows. */
    private String searchLoop() {
        String steps = "steps" + names++;
        String test = guard(pick(GUARDS));
        String goesOn = "++" + steps + " % " + pick("2", "3") + " != 0";
        String body = test + (random.nextBoolean() ? assignment() : "");
        String loop = random.nextBoolean() ? "do {\n" + body + "} while (" + goesOn + ");\n"
                : "while (true) {\n" + body + "if (!(" + goesOn + ")) break;\n}\n";
        return "int " + steps + " = int0 & 3;\n" + loop;
    }

    /** No single test guards what follows, but one in each arm does. */
    private String guardInBothArms() {
        Guard guard = pick(GUARDS);
        String use = "int2 += " + guard.value() + ";\n";
        return "if (" + values.condition(0) + ") {\n" + guard(guard) + pick("", use) + "} else {\n" + guard(guard) + "}\n";
    }

    private String guardedUse() {
        if (labels.isEmpty()) {
            return countedLoop(1);
        }
        String tests = random.nextInt(3) == 0 ? guardInBothArms() : searchLoop();
        return tests + "int1 += " + values.guarded.get(values.guarded.size() - 1) + ";\n";
    }

    private String assignment() {
        String type = pick(Expressions.TYPES);
        String place = !isKernel ? values.place(type) : random.nextInt(6) == 0 ? "own." + type + "Field" : type + random.nextInt(3);
        return place + (random.nextBoolean() ? " = " + values.expression(type, 3) : values.operation(type, "=", 3)) + ";\n";
    }

    /** Reductions, and now and then an update that all iterations share, which must make the loop run in order. */
    private String accumulation() {
        String value = values.expression("int", 1);
        if (random.nextInt(10) != 0) {
            return pick("sum += " + value, "least = Math.min(least, " + value + ")", "product[0] *= " + value + " | 1") + ";\n";
        }
        return pick("shared += " + value, "totals[1][2] += " + value, "totals[" + values.condition(0) + " ? 0 : 1][0]++",
                "for (long[] row : totals) row[3] += " + value, "for (int k = 0; k < (int0 & 3); k++) totals[0][k] -= " + value,
                "shared = " + value) + ";\n";
    }

    /** What no kernel may do. */
    private String hostStatement(int depth) {
        return switch (depth <= 0 ? 3 + random.nextInt(3) : random.nextInt(6)) {
            case 0, 1 -> "try {\n" + block(depth - 1) + "} catch (" + pick("ArithmeticException", "IndexOutOfBoundsException", "RuntimeException")
                    + " e" + names++ + ") {\n" + block(0) + pick("}\n", "} finally {\nint2++;\n}\n");
            case 2 -> "synchronized (" + pick("cell", "own") + ") {\n" + block(depth - 1) + "}\n";
            case 3 -> pick("own = new Cell();\n", "own = new Doubler();\n", "own.link = cell;\n", "if (own.link != null) own = own.link;\n", "counter++;\n");
            case 4 -> pick("own.small", "cell.letter", "bytes[" + values.index() + "]") + " += " + values.expression("int", 1) + ";\nint1 ^= own.small + own.letter;\n";
            default -> callee != null && labels.isEmpty() ? "long1 += " + callee + "(int1, long2, own, alias, maybe, any, rows);\n" : "int0--;\n";
        };
    }

    private String statement(int depth) {
        return switch (depth <= 0 ? 6 + random.nextInt(14) : random.nextInt(20)) {
            case 0, 1 -> "if (" + values.condition(2) + ") {\n" + block(depth - 1) + "} else {\n" + block(depth - 1) + "}\n";
            case 2, 3, 4 -> labels.size() < 2 ? countedLoop(labels.isEmpty() ? depth - 1 : 0) : assignment();
            case 5 -> "switch (" + values.expression("int", 1) + " % 5) {\ncase 0: {\n" + block(0) + "}\ncase 1: {\n" + block(depth - 1)
                    + "break;\n}\ncase " + pick("2", "-4", "1000") + ": {\n" + block(0) + "}\n}\n";
            case 6, 7 -> depth > 0 || labels.size() == 1 ? guardedUse() : assignment();
            case 8, 9, 10, 11, 12 -> isKernel ? pick(accumulation(), assignment()) : hostStatement(depth);
            default -> assignment();
        };
    }

    private String sequence(int depth) {
        StringBuilder text = new StringBuilder();
        for (int count = 1 + random.nextInt(3); count > 0; count--) {
            text.append(statement(depth));
        }
        return text.toString();
    }

    String block(int depth) {
        return scope(() -> sequence(depth));
    }
}

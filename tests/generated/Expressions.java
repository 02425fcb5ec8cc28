import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Random expressions over the variables that every generated method has. */
final class Expressions {
    static final String[] TYPES = {"int", "long", "float", "double"};

    /** The counters of the loops around the code, as expressions that are mostly good indices. */
    final List<String> indices = new ArrayList<>();
    /** Ints that are safe to read only because of a test that the code has passed. */
    final List<String> guarded = new ArrayList<>();

    private final Random random;
    /** Kernels fail seldom, since a failure hides the results of all iterations. */
    private final boolean isKernel;

    Expressions(Random random, boolean isKernel) {
        this.random = random;
        this.isKernel = isKernel;
    }

    String pick(String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    String pick(List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private String literal(String type) {
        return switch (type) {
            case "int" -> pick("0", "1", "(-1)", "2", "7", "31", "33", "255", "613", "90_000_001", "Integer.MIN_VALUE", "Integer.MAX_VALUE");
            case "long" -> pick("0L", "(-1L)", "3L", "65L", "700_000_003L", "(1L << 32)", "Long.MIN_VALUE", "Long.MAX_VALUE");
            case "float" -> pick("0f", "(-0f)", "0.1f", "1.5f", "3e9f", "Float.NaN", "Float.MIN_VALUE");
            default -> pick("0d", "(-0d)", "0.1", "(-2.5)", "1e19", "Double.NEGATIVE_INFINITY", "Double.MAX_VALUE");
        };
    }

    String index() {
        if (indices.isEmpty() || random.nextInt(4) == 0) {
            return "int" + random.nextInt(3) + (isKernel ? " & 31" : pick(" & 31", " & 31", " & 63", " % 60"));
        }
        return pick(indices) + (isKernel ? pick("", " + 1") : pick("", "", "", " + 1", " - 1", " * 2", " + int0"));
    }

    String place(String type) {
        return switch (random.nextInt(7)) {
            case 0 -> type + "Static";
            case 1 -> pick("cell", "own") + "." + type + "Field";
            case 2, 3 -> (type.equals("int") ? pick("ints", "alias") : type + "s") + "[" + index() + "]";
            default -> type + random.nextInt(3);
        };
    }

    String condition(int depth) {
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
            default -> pick("Math.sqrt", "Math.floor", "Math.ceil", "Math.rint", "Math.abs", "Math.cbrt");
        } + "(" + first + ")";
    }

    /** An operator, then `suffix`, and then a right operand. */
    String operation(String type, String suffix, int depth) {
        boolean isWhole = type.equals("int") || type.equals("long");
        String operator = isWhole && random.nextBoolean() ? pick("&", "|", "^", "<<", ">>", ">>>") : pick("+", "+", "-", "-", "*", "*", "/", "%");
        String operand = expression(type, depth);
        boolean avoidsZero = isKernel && isWhole && "/%".contains(operator);
        return " " + operator + suffix + " " + (avoidsZero ? "(" + operand + " | 1)" : operand);
    }

    String expression(String type, int depth) {
        return switch (depth <= 0 ? random.nextInt(3) : random.nextInt(10)) {
            case 0 -> literal(type);
            case 1, 2 -> !guarded.isEmpty() && random.nextBoolean() ? "((" + type + ") " + pick(guarded) + ")" : place(type);
            case 3 -> "((" + type + ") " + expression(pick(TYPES), depth - 1) + ")";
            case 4 -> "(" + condition(depth) + " ? " + expression(type, depth - 1) + " : " + expression(type, depth - 1) + ")";
            case 5 -> "(" + call(type, depth - 1) + ")";
            default -> "(" + expression(type, depth - 1) + operation(type, "", depth - 1) + ")";
        };
    }
}

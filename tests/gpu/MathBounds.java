// Math keeps Java's bounds in the interpreter, in compiled code and in kernels, and the first two give the same bits.
// StrictMath keeps the same bounds, so a result is at most twice as far from StrictMath's.
// offloaded: 1
import cojvm.Parallel;
import java.util.Arrays;
import java.util.Random;

public class MathBounds {
    private static final String[] NAMES = {"sin", "cos", "tan", "asin", "acos", "atan", "exp", "expm1", "log", "log10", "log1p",
        "pow", "cbrt", "hypot", "atan2", "sinh", "cosh", "tanh"};
    private static final int FIRST_LAX = 14;
    /** Very near to multiples of pi/2, or otherwise special. */
    private static final double[] HARD = {115689413.36222704, 231378826.72445408, 563416747700.2246, 0x1.6ac5b262ca1ffp849,
        0, -0.0, 1, -1, Double.MIN_VALUE, Double.MAX_VALUE, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY, Double.NaN};

    static double math(int function, double x, double y) {
        return switch (function) {
            case 0 -> Math.sin(x);
            case 1 -> Math.cos(x);
            case 2 -> Math.tan(x);
            case 3 -> Math.asin(x);
            case 4 -> Math.acos(x);
            case 5 -> Math.atan(x);
            case 6 -> Math.exp(x);
            case 7 -> Math.expm1(x);
            case 8 -> Math.log(x);
            case 9 -> Math.log10(x);
            case 10 -> Math.log1p(x);
            case 11 -> Math.pow(x, y);
            case 12 -> Math.cbrt(x);
            case 13 -> Math.hypot(x, y);
            case 14 -> Math.atan2(x, y);
            case 15 -> Math.sinh(x);
            case 16 -> Math.cosh(x);
            default -> Math.tanh(x);
        };
    }

    static double strict(int function, double x, double y) throws ReflectiveOperationException {
        String name = NAMES[function];
        return (double) (name.equals("pow") || name.equals("hypot") || name.equals("atan2")
                ? StrictMath.class.getMethod(name, double.class, double.class).invoke(null, x, y)
                : StrictMath.class.getMethod(name, double.class).invoke(null, x));
    }

    static double[] inOrder(int function, double[] xs, double[] ys) {
        double[] results = new double[xs.length];
        for (int i = 0; i < xs.length; i++) {
            results[i] = math(function, xs[i], ys[i]);
        }
        return results;
    }

    static double[] inKernel(int function, double[] xs, double[] ys) {
        double[] results = new double[xs.length];
        for (@Parallel int i = 0; i < xs.length; i++) {
            results[i] = math(function, xs[i], ys[i]);
        }
        return results;
    }

    static boolean isNear(double value, double strict, int steps) {
        return Double.isFinite(strict) && strict != 0
                ? Math.abs(Double.doubleToLongBits(value) - Double.doubleToLongBits(strict)) <= steps
                : Double.compare(value, strict) == 0;
    }

    /** Results that Java demands exactly, or that the stock VM gives so. */
    static int[] inexact(double[] xs, double two) {
        int[] wrong = new int[xs.length];
        for (@Parallel int i = 0; i < xs.length; i++) {
            double base = 2 + i % 9;
            double power = 1;
            for (int k = 0; k < i % 16; k++) {
                power *= base;
            }
            boolean squares = Double.compare(Math.pow(xs[i], two), xs[i] * xs[i]) == 0;
            boolean isExact = Math.pow(base, i % 16) == power && (base != 10 || Math.log10(power) == i % 16);
            wrong[i] = squares && isExact ? 0 : 1;
        }
        return wrong;
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        Random random = new Random(7);
        double[] xs = new double[3000];
        double[] ys = new double[xs.length];
        int hardPairs = HARD.length * HARD.length;
        Arrays.setAll(xs, i -> i < hardPairs ? HARD[i % HARD.length] : Math.scalb(random.nextGaussian(), i % 5 == 0 ? i % 900 - 300 : i % 5 - 2));
        Arrays.setAll(ys, i -> i < hardPairs ? HARD[i / HARD.length] : random.nextGaussian() * 40);
        double[][] cold = new double[NAMES.length][];
        Arrays.setAll(cold, function -> inOrder(function, xs, ys));
        for (int function = 0; function < NAMES.length; function++) {
            double[] kernel = inKernel(function, xs, ys);
            // Two results that are each less than an ulp from the truth are equal or neighbours.
            int steps = function < FIRST_LAX ? 1 : 5;
            int wrong = 0;
            for (int i = 0; i < xs.length; i++) {
                double strict = strict(function, xs[i], ys[i]);
                wrong += isNear(cold[function][i], strict, steps) && isNear(kernel[i], strict, steps) ? 0 : 1;
            }
            System.out.println(NAMES[function] + ": " + wrong + " wrong, same when hot: " + Arrays.equals(cold[function], inOrder(function, xs, ys)));
        }
        System.out.println("inexact: " + Arrays.stream(inexact(xs, 2)).sum());
        System.out.println("squares in order: " + Arrays.stream(xs).allMatch(x -> Double.compare(math(11, x, 2), x * x) == 0));
    }
}

// options: --enable-preview
import java.util.*;

/** Pattern switches, record patterns, sequenced collections, and a main method that is not static. */
public class NewLanguage {
    sealed interface Shape permits Circle, Box, Kind {}

    record Circle(double radius) implements Shape {}

    record Box(Shape inner, int margin) implements Shape {}

    enum Kind implements Shape { DOT, LINE }

    static String describe(Object value) {
        return switch (value) {
            case null -> "nothing";
            case Kind.DOT -> "a dot";
            case Circle(double radius) when radius > 10 -> "a large circle";
            case Box(Box(var inner, int a), int b) -> describe(inner) + " within " + (a + b);
            case Box(var inner, _) -> "a box of " + describe(inner);
            case Shape shape -> shape.toString();
            case int[] numbers -> numbers.length + " numbers";
            case String text when text.isBlank() -> "blank";
            default -> "a " + value.getClass().getSimpleName();
        };
    }

    record Broken(int value) {
        public int value() {
            throw new IllegalStateException("broken");
        }
    }

    void main() {
        Object[] values = {null, Kind.DOT, Kind.LINE, new Circle(11), new Circle(1), new Box(new Box(Kind.DOT, 1), 2),
            new Box(null, 0), new int[3], " ", 7L};
        Arrays.stream(values).map(NewLanguage::describe).forEach(System.out::println);
        long letters = 0;
        for (int i = 0; i < 200_000; i++) letters += describe(values[i % values.length]).length();
        System.out.println(letters);
        try {
            if ((Object) new Broken(1) instanceof Broken(int value)) System.out.println(value);
        } catch (MatchException e) {
            System.out.println(e.getCause().getMessage());
        }
        System.out.println(new LinkedHashSet<>(List.of(3, 1, 2)).reversed());
        System.out.println(Box.class.accessFlags() + " " + int[].class.accessFlags() + " " + Runtime.version().feature());
        StackWalker.getInstance().forEach(frame -> System.out.println(frame + " " + frame.getMethodName()));
    }
}

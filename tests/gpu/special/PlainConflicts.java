// For notes.sh, which knows its lines. No GPU can run these loops.
import cojvm.Parallel;
import java.util.List;
import java.util.function.IntConsumer;

public class PlainConflicts {
    private static final int[] ORDER = {0, 1, 2, 3, 1, 5};

    static final class Box {
        String text = "";

        void append(int number) {
            text += number;
        }

        synchronized void appendSafely(int number) {
            text += number;
        }
    }

    public static void main(String[] args) {
        String[] names = new String[ORDER.length];
        for (@Parallel int i = 0; i < ORDER.length; i++) names[ORDER[i]] = "name " + i;

        List<Box> boxes = List.of(new Box(), new Box(), new Box(), new Box(), new Box(), new Box());
        IntConsumer append = i -> boxes.get(ORDER[i]).append(i);
        for (@Parallel int i = 0; i < ORDER.length; i++) append.accept(i);
        for (@Parallel int i = 0; i < ORDER.length; i++) boxes.get(ORDER[i]).appendSafely(i);
        for (@Parallel Box box : boxes) box.append(9);

        try {
            for (@Parallel int i = 0; i < 5; i++) names[ORDER[i]] = i == 1 ? null : names[ORDER[i]].strip();
        } catch (NullPointerException expected) {
            System.out.println("null");
        }

        // Collections hand the same addresses out again and again.
        String[] lines = new String[20_000];
        long total = 0;
        for (@Parallel int i = 0; i < lines.length; i++) {
            char[] letters = String.valueOf(i).repeat(1000).toCharArray();
            letters[0]++;
            lines[i] = new String(letters, 0, 3);
            total += letters[0];
        }
        System.out.println(String.join(",", names[2], boxes.get(1).text, lines[19_999]) + " " + total);
    }
}

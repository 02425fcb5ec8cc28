import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Threads that share nothing, and keep building and dropping maps of lists of strings. */
final class Allocation extends Program {
    private static final int WORDS = 100_000;

    private final int maps;
    private final long[] letters;

    Allocation(int threads, int maps) {
        super(threads);
        this.maps = maps;
        letters = new long[threads];
    }

    @Override
    void work(int thread) {
        long count = 0;
        for (int map = shareStart(thread, maps); map < shareStart(thread + 1, maps); map++) {
            Map<Integer, List<String>> groups = new HashMap<>();
            for (int word = 0; word < WORDS; word++) {
                groups.computeIfAbsent(word * 31 % 10_007, key -> new ArrayList<>()).add("w" + (WORDS + word));
            }
            for (List<String> group : groups.values()) {
                count += String.join("", group).length();
            }
        }
        letters[thread] = count;
    }

    @Override
    double verify() {
        long total = Arrays.stream(letters).sum();
        require(total == 7L * WORDS * maps, "the number of letters");
        return total;
    }
}

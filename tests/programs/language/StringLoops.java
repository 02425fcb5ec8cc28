// The library's loops over strings and arrays, at every short length and offset, interpreted and then compiled.
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

public class StringLoops {
    private static final String[] ODD_CHARS = {"a", "\u007f", "\u0080", "\u00ff", "\u0100", "\u6161", "\uffff"};
    private static final Random RANDOM = new Random(3);
    private static final Map<String, Long> SUMS = new TreeMap<>();

    static void note(String name, long value) {
        SUMS.put(name, SUMS.getOrDefault(name, 0L) * 1_000_003 + value);
    }

    /** Of two letters, so that much of it matches, and one other char. */
    static String text(int length) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < length; i++) {
            text.append(RANDOM.nextInt(5) == 0 ? 'b' : 'a');
        }
        if (length > 0) {
            text.setCharAt(RANDOM.nextInt(length), ODD_CHARS[RANDOM.nextInt(ODD_CHARS.length)].charAt(0));
        }
        return text.toString();
    }

    static void compareAndSearch(String one) {
        int cut = RANDOM.nextInt(one.length() + 1);
        String other = one.substring(0, cut) + text(RANDOM.nextBoolean() ? one.length() - cut : RANDOM.nextInt(3));
        note("equals", one.equals(other) ? 1 : 0);
        note("compareTo", one.compareTo(other));
        note("hashCode", one.hashCode());
        int from = RANDOM.nextInt(one.length() + 5) - 2;
        note("indexOf char", one.indexOf(ODD_CHARS[RANDOM.nextInt(ODD_CHARS.length)].charAt(0), from));
        note("indexOf", one.indexOf(one.substring(cut, cut + RANDOM.nextInt(one.length() - cut + 1)), from));
        note("indexOf", one.indexOf(text(RANDOM.nextInt(6))));
        note("indexOf", new StringBuilder(100).append(one).indexOf("a\0", from));
    }

    static void convert(String text) {
        int from = RANDOM.nextInt(text.length() + 1);
        char[] chars = new char[text.length() + 3];
        text.getChars(from, text.length(), chars, 2);
        note("getChars", Arrays.hashCode(chars));
        note("from chars", new String(chars, 1, chars.length - 1).hashCode());
        note("widened", new StringBuilder("\u0100").append(text).substring(1 + from).hashCode());
        for (Charset charset : List.of(US_ASCII, ISO_8859_1, UTF_8)) {
            byte[] bytes = text.getBytes(charset);
            note("getBytes", Arrays.hashCode(bytes));
            note("from bytes", new String(bytes, from, bytes.length - from, charset).hashCode());
            ByteBuffer out = ByteBuffer.allocate(RANDOM.nextInt(80));
            charset.newEncoder().encode(CharBuffer.wrap(chars, from, chars.length - from), out, true);
            note("encode", Arrays.hashCode(out.array()) + out.position());
            note("decode", charset.decode(ByteBuffer.wrap(bytes)).toString().hashCode());
        }
    }

    static void fillAndCompare(int length) {
        int from = RANDOM.nextInt(length + 1);
        int to = from + RANDOM.nextInt(length - from + 1);
        long value = RANDOM.nextBoolean() ? RANDOM.nextLong() : RANDOM.nextInt(3) - 1;
        byte[] bytes = new byte[length];
        Arrays.fill(bytes, from, to, (byte) value);
        note("bytes", Arrays.hashCode(bytes) + Arrays.mismatch(bytes, new byte[length]));
        note("direct", ByteBuffer.wrap(bytes).mismatch(ByteBuffer.allocateDirect(length)));
        char[] chars = new char[length];
        Arrays.fill(chars, from, to, (char) value);
        note("chars", Arrays.hashCode(chars) + Arrays.compare(chars, new char[length]));
        short[] shorts = new short[length];
        Arrays.fill(shorts, (short) value);
        note("shorts", Arrays.hashCode(shorts));
        int[] ints = new int[length];
        Arrays.fill(ints, from, to, (int) value);
        note("ints", Arrays.hashCode(ints) + Arrays.mismatch(ints, from / 2, length, new int[length], 0, length));
        long[] longs = new long[length];
        Arrays.fill(longs, from, to, value);
        note("longs", Arrays.hashCode(longs) + Arrays.mismatch(longs, new long[length]));
        float[] floats = new float[length];
        Arrays.fill(floats, from, to, value * -0.5f);
        note("floats", Arrays.hashCode(floats) + Arrays.mismatch(floats, new float[length]));
        double[] doubles = new double[length];
        Arrays.fill(doubles, value / 0.0);
        note("doubles", Arrays.hashCode(doubles) + (Arrays.equals(doubles, doubles.clone()) ? 1 : 0));
    }

    /** The fill must not pass the accesses around it. */
    static int between(boolean[] flags, int[] counts, int to) {
        flags[1] = false;
        counts[1] = 5;
        Arrays.fill(flags, true);
        Arrays.fill(counts, 0, to, 7);
        return (flags[1] ? 100 : 0) + counts[1];
    }

    public static void main(String[] args) throws InterruptedException {
        Elsewhere.run(() -> {
            for (int round = 0; round < 4000; round++) {
                compareAndSearch(text(round % 70));
                convert(text(round % 70));
                fillAndCompare(round % 70);
            }
            for (int round = 0; round < 200_000; round++) {
                note("between", between(new boolean[2], new int[3], round % 4));
            }
        });
        SUMS.forEach((name, sum) -> System.out.println(name + " " + sum));
        Elsewhere.showFailure(() -> between(new boolean[2], new int[3], 4));
        Elsewhere.showFailure(() -> between(new boolean[2], new int[3], -1));
        Elsewhere.showFailure(() -> Arrays.fill((long[]) null, 1));
        Elsewhere.showFailure(() -> "abc".getChars(0, 3, new char[3], 1));
    }
}

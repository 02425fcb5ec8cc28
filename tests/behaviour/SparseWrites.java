/** A thread of another node writes every other page of a 2 GB array; the argument is the page size. */
public class SparseWrites {
    public static void main(String[] args) throws InterruptedException {
        int stride = 2 * Integer.parseInt(args[0]) / Long.BYTES;
        long[] values = new long[1 << 28];
        Elsewhere.run(() -> {
            for (int i = 0; i < values.length; i += stride) {
                values[i] = i + 1;
            }
        });
        int wrong = 0;
        for (int i = 0; i < values.length; i += stride / 2) {
            wrong += values[i] == (i % stride == 0 ? i + 1 : 0) ? 0 : 1;
        }
        System.out.println(wrong + " wrong");
    }
}

// The survivors take over half of the heap, and all garbage lies in small holes between them.
// options: -Xmx96m
public class SmallHoles {
    record Point(int x, int y) { }

    static Object litter;

    public static void main(String[] args) {
        Point[] points = new Point[1_400_000];
        for (int i = 0; i < points.length; i++) {
            for (int size = 0; size < 3; size++) litter = new Object[i % 4 + size];
            points[i] = new Point(i, -i);
        }
        int wrong = 0;
        for (int i = 0; i < points.length; i++) wrong += points[i].equals(new Point(i, -i)) ? 0 : 1;
        System.out.println(wrong + " wrong");
    }
}

import cojvm.Parallel;
import cojvm.Reduce;

/** Blurs a picture again and again, on the GPUs or the cores of all nodes. */
public final class Blur {
    private static final int WIDTH = 1920;
    private static final int HEIGHT = 1080;
    private static final int PASSES = 50;

    private Blur() {
    }

    static void blur(float[] from, float[] to) {
        for (@Parallel int y = 1; y < HEIGHT - 1; y++) {
            for (@Parallel int x = 1; x < WIDTH - 1; x++) {
                int at = y * WIDTH + x;
                float around = from[at - 1] + from[at + 1] + from[at - WIDTH] + from[at + WIDTH];
                to[at] = (4 * from[at] + around) / 8;
            }
        }
    }

    static float sharpestEdge(float[] picture) {
        @Reduce float sharpest = 0;
        for (@Parallel int at = 1; at < picture.length; at++) {
            sharpest = Math.max(sharpest, Math.abs(picture[at] - picture[at - 1]));
        }
        return sharpest;
    }

    public static void main(String[] args) {
        float[] picture = new float[WIDTH * HEIGHT];
        for (int y = HEIGHT / 4; y < HEIGHT * 3 / 4; y++) {
            for (int x = WIDTH / 4; x < WIDTH * 3 / 4; x++) {
                picture[y * WIDTH + x] = (x / 60 + y / 60) % 2 * 255;
            }
        }
        System.out.println("sharpest edge before: " + sharpestEdge(picture));

        float[] spare = new float[picture.length];
        for (int pass = 0; pass < PASSES; pass += 2) {
            blur(picture, spare);
            blur(spare, picture);
        }
        System.out.println("sharpest edge after " + PASSES + " passes: " + sharpestEdge(picture));
    }
}

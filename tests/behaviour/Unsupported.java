/** Asks for something that the VM lacks. */
public class Unsupported {
    @SuppressWarnings("removal")
    public static void main(String[] args) {
        Thread.currentThread().suspend();
    }
}

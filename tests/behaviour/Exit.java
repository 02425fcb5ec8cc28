/** Exits with the given status, from a thread of another node. */
public class Exit {
    public static void main(String[] args) throws InterruptedException {
        Elsewhere.run(() -> System.exit(Integer.parseInt(args[0])));
    }
}

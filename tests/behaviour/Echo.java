/** Prints its arguments and a property, and says whether assertions are on. */
public class Echo {
    public static void main(String[] args) {
        boolean asserts = false;
        assert asserts = true;
        System.out.println(java.util.Arrays.toString(args) + " " + System.getProperty("greeting") + " " + asserts);
    }
}

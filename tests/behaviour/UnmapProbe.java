/** Counts the unmaps of which UCX hears. Its cache of RDMA registrations depends on hearing of all. */
public class UnmapProbe {
    static native int noticesOfUnmaps(int unmaps);

    public static void main(String[] args) {
        System.load(args[0]);
        System.out.println(noticesOfUnmaps(10));
    }
}

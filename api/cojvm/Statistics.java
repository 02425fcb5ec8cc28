package cojvm;

/** The counters of {@code --stats}, while the program runs: two snapshots tell what a phase between them cost. */
public final class Statistics {
    private Statistics() {
    }

    /**
     * Asks every node.
     *
     * @return one line of JSON, as in the file of {@code --stats} but without the traffic; on another JVM, with no nodes
     */
    public static String snapshot() {
        return "{\"nodes\": [], \"time\": [], \"regions\": []}";
    }
}

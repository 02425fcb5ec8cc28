// expect: .nodes[1].tokens_given > 5000 and .nodes[1].tokens_granted < 2500
// A worker looks up all keys of a map that main has filled. It gets the rights to read in bulk, and takes no lock.

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

public class ReadMostlyMap {
    private static final int KEYS = 40_000;
    private static final Map<String, Integer> MAP = new ConcurrentHashMap<>();

    private static void sum() {
        long sum = 0;
        for (int key = 0; key < KEYS; key++) {
            sum += MAP.computeIfAbsent("key " + key, String::length);
        }
        System.out.println(sum + " in " + MAP.size());
    }

    private static void sumInWorker() throws InterruptedException {
        Thread worker = new Thread(ReadMostlyMap::sum);
        worker.start();
        worker.join();
    }

    public static void main(String[] args) throws InterruptedException {
        for (int key = 0; key < KEYS; key++) {
            MAP.put("key " + key, key);
        }
        sumInWorker();
        for (int key = 0; key < KEYS; key += 400) {
            MAP.put("key " + key, -key);
            MAP.remove("key " + (key + 1));
        }
        sumInWorker();
        try {
            MAP.computeIfAbsent("key 0", null);
        } catch (NullPointerException e) {
            System.out.println(e.getStackTrace()[0]);
        }
        try {
            MAP.computeIfAbsent("new", key -> key.length() / (MAP.size() - KEYS));
        } catch (ArithmeticException e) {
            System.out.println(e.getStackTrace()[1] + " " + MAP.containsKey("new"));
        }
    }
}

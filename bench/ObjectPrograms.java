import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Single-threaded programs that allocate, dispatch and lock. */
final class ObjectPrograms {
    static final Map<String, Supplier<Workload>> ALL = new TreeMap<>(Map.of(
            "collections", () -> Workload.computing(ObjectPrograms::collections),
            "strings", () -> Workload.computing(ObjectPrograms::strings),
            "trees", () -> Workload.computing(ObjectPrograms::trees),
            "streams", () -> Workload.computing(ObjectPrograms::streams),
            "dispatch", () -> Workload.computing(ObjectPrograms::dispatch),
            "locks", () -> Workload.computing(ObjectPrograms::locks)));

    private ObjectPrograms() {
    }

    static double collections() {
        Map<Integer, List<Integer>> groups = new HashMap<>();
        for (int i = 0; i < 500_000; i++) {
            groups.computeIfAbsent(i * 31 % 20_011, key -> new ArrayList<>()).add(i);
        }
        TreeMap<Long, Integer> bySum = new TreeMap<>();
        for (Map.Entry<Integer, List<Integer>> group : groups.entrySet()) {
            long sum = 0;
            for (int member : group.getValue()) {
                sum += member;
            }
            bySum.put(sum, group.getKey());
        }
        return bySum.firstKey() + bySum.lastEntry().getValue();
    }

    static double strings() {
        Map<String, Integer> counts = new HashMap<>();
        for (int line = 0; line < 20_000; line++) {
            StringBuilder text = new StringBuilder();
            for (int word = 0; word < 10; word++) {
                text.append("word").append((line * 7 + word * 13) % 1000).append(' ');
            }
            for (String word : text.toString().split(" ")) {
                counts.merge(word.toUpperCase() + ":" + word.length(), 1, Integer::sum);
            }
        }
        return counts.hashCode();
    }

    private record Node(Node left, Node right) {
        static Node ofDepth(int depth) {
            return depth == 0 ? new Node(null, null) : new Node(ofDepth(depth - 1), ofDepth(depth - 1));
        }

        int size() {
            return left == null ? 1 : 1 + left.size() + right.size();
        }
    }

    static double trees() {
        Node lasting = Node.ofDepth(16);
        int nodes = 0;
        for (int i = 0; i < 500; i++) {
            nodes += Node.ofDepth(12).size();
        }
        return nodes + lasting.size();
    }

    private record Order(int customer, long cents) {
    }

    static double streams() {
        List<Order> orders = IntStream.range(0, 500_000).mapToObj(i -> new Order(i % 997, i * 37L % 10_000)).toList();
        Map<Integer, Long> totals = orders.stream().filter(order -> order.cents() > 1000)
                .collect(Collectors.groupingBy(Order::customer, Collectors.summingLong(Order::cents)));
        return totals.values().stream().sorted().skip(100).mapToLong(Long::longValue).sum();
    }

    private interface Expression {
        long at(long x);
    }

    private static Expression expression(int depth, int seed) {
        if (depth == 0) {
            return seed % 2 == 0 ? x -> x : x -> seed;
        }
        Expression left = expression(depth - 1, seed * 3 + 1);
        Expression right = expression(depth - 1, seed * 5 + 2);
        return switch (seed & 3) {
            case 0 -> x -> left.at(x) + right.at(x);
            case 1 -> x -> left.at(x) * right.at(x);
            case 2 -> x -> left.at(x) ^ right.at(x);
            default -> x -> left.at(x) - right.at(x);
        };
    }

    static double dispatch() {
        Expression tree = expression(8, 1);
        long sum = 0;
        for (int x = 0; x < 15_000; x++) {
            sum += tree.at(x);
        }
        return (int) sum;
    }

    private static final class Account {
        private long balance;

        synchronized void add(long amount) {
            balance += amount;
        }
    }

    static double locks() {
        Map<Integer, Account> accounts = new ConcurrentHashMap<>();
        ReentrantLock ledger = new ReentrantLock();
        for (int i = 0; i < 1_000_000; i++) {
            ledger.lock();
            try {
                accounts.computeIfAbsent(i & 127, key -> new Account()).add(i);
            } finally {
                ledger.unlock();
            }
        }
        return accounts.get(5).balance;
    }
}

// jars: guava.jar
// spread
// Guava's loading cache, futures and striped locks under several threads.
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.ImmutableSortedMultiset;
import com.google.common.collect.Multiset;
import com.google.common.hash.Hashing;
import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.ListenableFuture;
import com.google.common.util.concurrent.ListeningExecutorService;
import com.google.common.util.concurrent.MoreExecutors;
import com.google.common.util.concurrent.Striped;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.Lock;

public class GuavaConcurrency {
    public static void main(String[] args) throws Exception {
        LoadingCache<Integer, String> digests = CacheBuilder.newBuilder().recordStats()
                .build(CacheLoader.from(key -> Hashing.sha256().hashInt(key).toString()));
        Multiset<Character> initials = ConcurrentHashMultiset.create();
        Striped<Lock> locks = Striped.lock(4);
        long[] sums = new long[8];
        ListeningExecutorService pool = MoreExecutors.listeningDecorator(Executors.newFixedThreadPool(4));
        List<ListenableFuture<Integer>> results = new ArrayList<>();
        for (int task = 0; task < 400; task++) {
            int key = task % 50;
            results.add(Futures.transform(pool.submit(() -> digests.get(key)), digest -> {
                initials.add(digest.charAt(0));
                Lock lock = locks.get(key % sums.length);
                lock.lock();
                try {
                    sums[key % sums.length] += digest.hashCode();
                } finally {
                    lock.unlock();
                }
                return digest.hashCode();
            }, pool));
        }
        System.out.println("results: " + Futures.allAsList(results).get().hashCode());
        pool.shutdown();
        System.out.println("loads: " + digests.stats().loadCount() + ", sums " + Arrays.toString(sums));
        System.out.println(ImmutableSortedMultiset.copyOf(initials));
    }
}

// expect: any(.moves[]; .reason == "talks" and .to == 0 and (.thread | startswith("talker")))
// expect: .nodes[0].activations_moved > 0
// Two threads that do nothing but hand over to each other end up on one node.

import java.util.concurrent.SynchronousQueue;

public class Talkers {
    private static final int ROUNDS = 60_000;

    private static void play(SynchronousQueue<Integer> from, SynchronousQueue<Integer> to, long[] sum) {
        try {
            for (int round = 0; round < ROUNDS; round++) {
                int ball = from.take();
                sum[0] += ball;
                if (ball < 2 * ROUNDS - 1) {
                    to.put(ball + 1);
                }
            }
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        SynchronousQueue<Integer> first = new SynchronousQueue<>();
        SynchronousQueue<Integer> second = new SynchronousQueue<>();
        long[] even = new long[1];
        long[] odd = new long[1];
        Thread ping = new Thread(() -> play(first, second, even), "talker 1");
        Thread pong = new Thread(() -> play(second, first, odd), "talker 2");
        ping.start();
        pong.start();
        first.put(0);
        ping.join();
        pong.join();
        System.out.println(even[0] + " " + odd[0]);
    }
}

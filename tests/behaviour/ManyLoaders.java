import java.io.InputStream;
import java.util.function.IntUnaryOperator;

/** Runs a plug-in in a fresh loader for each job, on two threads. */
public class ManyLoaders {
    public static class Plugin implements IntUnaryOperator {
        @Override
        public int applyAsInt(int job) {
            return job & 1;
        }
    }

    static class Loader extends ClassLoader {
        int run(byte[] code, int job) {
            try {
                Object plugin = defineClass(null, code, 0, code.length).getConstructor().newInstance();
                return ((IntUnaryOperator) plugin).applyAsInt(job);
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        }
    }

    static int runJobs(byte[] code, int jobs) {
        int sum = 0;
        for (int job = 0; job < jobs; job++) sum += new Loader().run(code, job);
        return sum;
    }

    public static void main(String[] args) throws Exception {
        byte[] code;
        try (InputStream in = ManyLoaders.class.getResourceAsStream("ManyLoaders$Plugin.class")) {
            code = in.readAllBytes();
        }
        int[] ofThread = new int[1];
        Thread thread = new Thread(() -> ofThread[0] = runJobs(code, Integer.parseInt(args[1])));
        thread.start();
        int ofMain = runJobs(code, Integer.parseInt(args[0]));
        thread.join();
        System.out.println(ofMain + ofThread[0]);
    }
}

// Where CUDA C++ cannot run, cojvm.Cuda says so with an exception.
import cojvm.Cuda;

public class NoCuda {
    public static void main(String[] args) {
        try {
            Cuda.compile("__global__ void nothing() {}", "nothing");
            System.out.println("compiled");
        } catch (UnsupportedOperationException e) {
            String expected = System.getProperty("java.vm.name").contains("CoJVM") ? "simulated GPU" : "only on CoJVM";
            System.out.println(e.getMessage().contains(expected) ? "refused" : e);
        }
    }
}

package cojvm;

import java.util.Objects;

/**
 * Runs a kernel written in CUDA C++ on plain Java arrays. The arrays travel, and stay on the GPU,
 * just as those of a {@link Parallel} loop do.
 *
 * <pre>{@code
 * Cuda.Kernel saxpy = Cuda.compile("""
 *         __global__ void saxpy(float a, const float* x, float* y, int n) {
 *             int i = blockIdx.x * blockDim.x + threadIdx.x;
 *             if (i < n) y[i] += a * x[i];
 *         }""", "saxpy");
 * saxpy.launch((n + 255) / 256, 256, 2f, Cuda.readOnly(x), y, n);
 * }</pre>
 *
 * <p>As in native code, nothing checks a kernel's indices.
 */
public final class Cuda {
    // A scalar's kind is its size in bytes.
    private static final byte READ_ONLY_ARRAY = -1;
    private static final byte ARRAY = -2;

    private Cuda() {
    }

    /**
     * The blocks of a grid, or the threads of a block.
     *
     * @param x along the first axis
     * @param y along the second
     * @param z along the third
     */
    public record Dim(int x, int y, int z) {
        /** Rejects a size below one. */
        public Dim {
            if (x < 1 || y < 1 || z < 1) {
                throw new IllegalArgumentException("the size " + x + " x " + y + " x " + z + " is not positive");
            }
        }
    }

    /** A compiled {@code __global__} function. Any thread may launch it, on any node. */
    public static final class Kernel {
        private final String source;
        private final String name;

        private Kernel(String source, String name) {
            this.source = source;
            this.name = name;
        }

        /**
         * Launches along one axis.
         *
         * @param blocks in the grid
         * @param threads in each block
         * @param arguments as for {@link #launch(Dim, Dim, Object...)}
         */
        public void launch(int blocks, int threads, Object... arguments) {
            launch(new Dim(blocks, 1, 1), new Dim(threads, 1, 1), arguments);
        }

        /**
         * Runs the kernel on this node's GPU, or on another's if it has none, and waits for it.
         *
         * @param grid its blocks
         * @param block the threads of each
         * @param arguments boxed primitives, and primitive arrays for pointers to their first elements
         * @throws IllegalArgumentException if their number or sizes are not those of the parameters
         * @throws IllegalStateException if the GPU fails; the arrays are then as they were
         */
        public void launch(Dim grid, Dim block, Object... arguments) {
            byte[] kinds = new byte[arguments.length];
            Object[] arrays = new Object[arguments.length];
            long[] scalars = new long[arguments.length];
            for (int i = 0; i < arguments.length; i++) {
                Object argument = arguments[i];
                kinds[i] = kindOf(argument);
                if (kinds[i] > 0) {
                    scalars[i] = bitsOf(argument);
                } else {
                    arrays[i] = argument instanceof ReadOnly marked ? marked.array : argument;
                }
            }
            int[] shape = {grid.x, grid.y, grid.z, block.x, block.y, block.z};
            launchKernel(source, name, shape, kinds, arrays, scalars);
        }
    }

    private record ReadOnly(Object array) {
    }

    /**
     * Compiles a kernel with NVRTC. Each node does so once for each source and name.
     *
     * @param source CUDA C++, which may include the toolkit's headers
     * @param name the kernel's, as C++ would write it, such as {@code sum<float>}
     * @return the kernel
     * @throws IllegalArgumentException with the compiler's messages, if it does not compile
     * @throws UnsupportedOperationException without a GPU or NVRTC, or on another JVM
     */
    public static Kernel compile(String source, String name) {
        try {
            compileKernel(Objects.requireNonNull(source), Objects.requireNonNull(name));
        } catch (UnsatisfiedLinkError e) {
            throw new UnsupportedOperationException("CUDA C++ runs only on CoJVM", e);
        }
        return new Kernel(source, name);
    }

    /**
     * Promises that a kernel does not write an array, which spares it the way back.
     *
     * @param array of primitives
     * @return an argument that stands for it
     */
    public static Object readOnly(Object array) {
        if (kindOf(array) != ARRAY) {
            throw new IllegalArgumentException("only an array can be read-only");
        }
        return new ReadOnly(array);
    }

    private static byte kindOf(Object argument) {
        Class<?> type = Objects.requireNonNull(argument, "a kernel's argument is null").getClass();
        if (type == ReadOnly.class) {
            return READ_ONLY_ARRAY;
        } else if (type == Long.class || type == Double.class) {
            return 8;
        } else if (type == Integer.class || type == Float.class) {
            return 4;
        } else if (type == Short.class || type == Character.class) {
            return 2;
        } else if (type == Byte.class || type == Boolean.class) {
            return 1;
        } else if (type.isArray() && type.getComponentType().isPrimitive()) {
            return ARRAY;
        }
        throw new IllegalArgumentException("a kernel cannot take a " + type.getTypeName());
    }

    private static long bitsOf(Object scalar) {
        if (scalar instanceof Double value) {
            return Double.doubleToRawLongBits(value);
        } else if (scalar instanceof Float value) {
            return Float.floatToRawIntBits(value);
        } else if (scalar instanceof Character value) {
            return value;
        } else if (scalar instanceof Boolean value) {
            return value ? 1 : 0;
        }
        return ((Number) scalar).longValue();
    }

    private static native void compileKernel(String source, String name);

    private static native void launchKernel(String source, String name, int[] shape, byte[] kinds, Object[] arrays,
            long[] scalars);
}

package cojvm;

import java.util.function.DoubleToIntFunction;
import java.util.function.DoubleToLongFunction;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntConsumer;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntToLongFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.LongToDoubleFunction;
import java.util.function.LongToIntFunction;
import java.util.function.LongUnaryOperator;

/**
 * Parallel streams as loops, which the VM makes kernels of. A source gives the element for an index:
 * an integer as a long, and a double as its bits. The VM knows the loops' parameters by their places.
 */
final class StreamLoops {
    private static final long LEADING_BITS = -1L << 27;

    private StreamLoops() {
    }

    private static long bits(double value) {
        return Double.doubleToRawLongBits(value);
    }

    private static double real(IntToLongFunction source, int i) {
        return Double.longBitsToDouble(source.applyAsLong(i));
    }

    static IntToLongFunction indices() {
        return i -> i;
    }

    /** Null unless the operation maps each element to one number. */
    static IntToLongFunction then(IntToLongFunction source, String operation, Object map) {
        if (map == null) {
            return switch (operation) {
                case "IntPipeline.asLongStream" -> source;
                case "IntPipeline.asDoubleStream", "LongPipeline.asDoubleStream" -> i -> bits(source.applyAsLong(i));
                default -> null;
            };
        }
        return switch (operation) {
            case "IntPipeline.map" -> i -> ((IntUnaryOperator) map).applyAsInt((int) source.applyAsLong(i));
            case "IntPipeline.mapToLong" -> i -> ((IntToLongFunction) map).applyAsLong((int) source.applyAsLong(i));
            case "IntPipeline.mapToDouble" ->
                i -> bits(((IntToDoubleFunction) map).applyAsDouble((int) source.applyAsLong(i)));
            case "LongPipeline.map" -> i -> ((LongUnaryOperator) map).applyAsLong(source.applyAsLong(i));
            case "LongPipeline.mapToInt" -> i -> ((LongToIntFunction) map).applyAsInt(source.applyAsLong(i));
            case "LongPipeline.mapToDouble" ->
                i -> bits(((LongToDoubleFunction) map).applyAsDouble(source.applyAsLong(i)));
            case "DoublePipeline.map" -> i -> bits(((DoubleUnaryOperator) map).applyAsDouble(real(source, i)));
            case "DoublePipeline.mapToInt" -> i -> ((DoubleToIntFunction) map).applyAsInt(real(source, i));
            case "DoublePipeline.mapToLong" -> i -> ((DoubleToLongFunction) map).applyAsLong(real(source, i));
            default -> null;
        };
    }

    static void forEach(int i, int end, IntToLongFunction source, IntConsumer action) {
        for (; i < end; i++) {
            action.accept((int) source.applyAsLong(i));
        }
    }

    static long sum(int i, int end, IntToLongFunction source, long total) {
        for (; i < end; i++) {
            total += source.applyAsLong(i);
        }
        return total;
    }

    /** The library compensates its sum. Here the terms' leading bits have a sum of their own, which hardly rounds. */
    static double sumReals(int i, int end, IntToLongFunction source, double high, double low) {
        for (; i < end; i++) {
            double term = real(source, i);
            double leading = Double.isFinite(term) ? Double.longBitsToDouble(bits(term) & LEADING_BITS) : 0;
            high += leading;
            low += term - leading;
        }
        return high + low;
    }
}

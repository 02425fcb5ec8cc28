// options: --enable-preview --add-modules=jdk.incubator.vector
import java.util.Arrays;
import jdk.incubator.vector.*;

/** The Vector API, with lanes, masks, shuffles and conversions. */
public class Vectors {
    public static void main(String[] args) {
        int[] numbers = new int[1003];
        Arrays.setAll(numbers, i -> i * i % 97 - 40);
        VectorSpecies<Integer> ints = IntVector.SPECIES_PREFERRED;
        long sum = 0;
        for (int round = 0; round < 50; round++) {
            for (int i = 0; i < numbers.length; i += ints.length()) {
                IntVector lanes = IntVector.fromArray(ints, numbers, i, ints.indexInRange(i, numbers.length));
                sum += lanes.mul(round).reduceLanes(VectorOperators.ADD, lanes.compare(VectorOperators.GT, 0));
            }
        }
        System.out.println(sum);

        IntVector eight = IntVector.fromArray(IntVector.SPECIES_256, numbers, 0);
        System.out.println(eight.rearrange(VectorShuffle.iota(IntVector.SPECIES_256, 7, -1, true)));
        System.out.println(eight.compress(eight.compare(VectorOperators.LT, -20)));
        FloatVector reals = (FloatVector) eight.convert(VectorOperators.I2F, 0);
        System.out.println(reals.fma(0.5f, 30).sqrt());
        System.out.println(Math.round(1000 * reals.div(40).lanewise(VectorOperators.EXP).lane(3)));
        System.out.println(eight.reinterpretAsBytes().lanewise(VectorOperators.BIT_COUNT));
    }
}

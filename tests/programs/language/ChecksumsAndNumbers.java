// Checksums, digests and BigInteger's products and powers, at lengths on both sides of each word and block.
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.zip.Adler32;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.Checksum;

public class ChecksumsAndNumbers {
    private static final Random RANDOM = new Random(5);
    private static final byte[] DATA = new byte[20_000];

    static void checksum(Checksum sum) {
        for (int round = 0; round < 5000; round++) {
            sum.update(DATA, RANDOM.nextInt(100), round % 40);
            sum.update(round - 300);
        }
        sum.update(DATA);
        sum.update(ByteBuffer.allocateDirect(100).put(DATA, 0, 100).flip());
        System.out.println(sum.getClass().getSimpleName() + " " + sum.getValue());
        Elsewhere.showFailure(() -> sum.update(DATA, DATA.length, 1));
    }

    static void digest(String name) throws NoSuchAlgorithmException {
        MessageDigest digest = MessageDigest.getInstance(name);
        for (int length = 0; length < 3000; length++) {
            digest.update(DATA, RANDOM.nextInt(100), length % 300);
            digest.update(digest.digest());
        }
        System.out.println(name + " " + HexFormat.of().formatHex(digest.digest(DATA)));
    }

    static BigInteger number(int bits) {
        return switch (RANDOM.nextInt(4)) {
            case 0 -> BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE);
            case 1 -> BigInteger.ONE.shiftLeft(bits).negate();
            default -> new BigInteger(bits, RANDOM);
        };
    }

    static void numbers() {
        long products = 0;
        for (int round = 0; round < 3000; round++) {
            BigInteger x = number(RANDOM.nextInt(round % 100 == 0 ? 40_000 : 1000));
            BigInteger y = number(RANDOM.nextInt(round % 30 == 0 ? 10_000 : 300));
            products = products * 31 + x.multiply(y).hashCode() + y.multiply(x).bitLength() + x.multiply(x).hashCode();
        }
        long powers = 0;
        for (int round = 0; round < 500; round++) {
            BigInteger modulus = number(RANDOM.nextInt(400)).abs().add(BigInteger.valueOf(1 + round % 2));
            BigInteger power = number(RANDOM.nextInt(500)).modPow(number(RANDOM.nextInt(100)).abs(), modulus);
            powers = powers * 31 + power.hashCode() + power.signum() + power.bitLength();
        }
        System.out.println(products + " " + powers);
        BigInteger three = BigInteger.valueOf(3);
        System.out.println(three.modPow(BigInteger.TWO, BigInteger.valueOf(9)).equals(BigInteger.ZERO));
        System.out.println(three.modPow(BigInteger.valueOf(-5), BigInteger.valueOf(101)));
        System.out.println(BigInteger.TEN.pow(90).nextProbablePrime());
    }

    public static void main(String[] args) throws InterruptedException {
        RANDOM.nextBytes(DATA);
        Elsewhere.run(() -> {
            List.of(new CRC32(), new CRC32C(), new Adler32()).forEach(ChecksumsAndNumbers::checksum);
            for (String name : List.of("MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512")) {
                digest(name);
            }
            numbers();
        });
    }
}

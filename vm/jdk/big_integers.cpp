// BigInteger's products and modular powers, by GMP. A magnitude is an int[], with the highest word first.

#include <gmpxx.h>

#include <algorithm>

#include "vm/jdk/builtins.hpp"

namespace cojvm::vm::jdk {
namespace {

using std::int32_t;
using Word = std::uint32_t;

constexpr std::size_t kWordsInLimb = sizeof(mp_limb_t) / sizeof(Word);

const KnownClass kBigInteger("java/math/BigInteger");
const KnownField<Object*> kMagnitude(kBigInteger, "mag", "[I");
const KnownMethod kFromMagnitude(kBigInteger, "<init>", "([II)V");

std::size_t limbs_for(std::size_t words) { return (words + kWordsInLimb - 1) / kWordsInLimb; }

std::span<mp_limb_t> to_limbs(Object* magnitude, int32_t words, mp_limb_t* place) {
  const std::span limbs(place, limbs_for(words));
  limbs.back() = 0;
  std::reverse_copy(magnitude->elements<Word>(), magnitude->elements<Word>() + words, reinterpret_cast<Word*>(place));
  return limbs;
}

void to_words(const mp_limb_t* limbs, Object* magnitude, int32_t words) {
  const auto* first = reinterpret_cast<const Word*>(limbs);
  std::reverse_copy(first, first + words, magnitude->elements<Word>());
}

Object* new_magnitude(JavaThread& thread, int32_t words) {
  return new_array(thread, primitive_array_class(BasicType::int_), words);
}

/// The callers have checked the lengths, and give no zero.
Object* multiply(JavaThread& thread, Object* x, int32_t x_words, Object* y, int32_t y_words, Object* product) {
  const int32_t words = x_words + y_words;
  if (product == nullptr || product->length < words) product = new_magnitude(thread, words);

  const std::size_t limbs = limbs_for(x_words) + limbs_for(y_words);
  std::array<mp_limb_t, 512> usual_room;
  std::vector<mp_limb_t> more_room(2 * limbs > usual_room.size() ? 2 * limbs : 0);
  mp_limb_t* const result = more_room.empty() ? usual_room.data() : more_room.data();
  std::span longer = to_limbs(x, x_words, result + limbs);
  if (x == y && x_words == y_words) {
    mpn_sqr(result, longer.data(), std::ssize(longer));
  } else {
    std::span shorter = to_limbs(y, y_words, std::to_address(longer.end()));
    if (longer.size() < shorter.size()) std::swap(longer, shorter);
    mpn_mul(result, longer.data(), std::ssize(longer), shorter.data(), std::ssize(shorter));
  }
  to_words(result, product, words);
  return product;
}

Object* square(JavaThread& thread, Object* x, int32_t words, Object* product) {
  return multiply(thread, x, words, x, words, product);
}

mpz_class magnitude_of(Object* number) {
  Object* words = kMagnitude(number);
  mpz_class result;
  mpz_import(result.get_mpz_t(), words->length, 1, sizeof(Word), 0, 0, words->elements<Word>());
  return result;
}

/// None of the three is negative, and the modulus is odd.
Object* power(JavaThread& thread, Object* base, Object* exponent, Object* modulus) {
  mpz_class result = magnitude_of(base);
  const mpz_class times = magnitude_of(exponent);
  const mpz_class divisor = magnitude_of(modulus);
  thread.blocked([&] { mpz_powm(result.get_mpz_t(), result.get_mpz_t(), times.get_mpz_t(), divisor.get_mpz_t()); });

  constexpr std::size_t kWordBits = 8 * sizeof(Word);
  const auto words =
      static_cast<int32_t>(result == 0 ? 0 : (mpz_sizeinbase(result.get_mpz_t(), 2) + kWordBits - 1) / kWordBits);
  Object* magnitude = new_magnitude(thread, words);
  to_words(mpz_limbs_read(result.get_mpz_t()), magnitude, words);
  return kFromMagnitude.construct(thread, magnitude, 1);
}

const Builtins kBuiltins("java/math/BigInteger",
                         {
                             {"implMultiplyToLen([II[II[I)[I", local<multiply>},
                             {"implSquareToLen([II[II)[I", local<square>},
                             {"oddModPow(Ljava/math/BigInteger;Ljava/math/BigInteger;)Ljava/math/BigInteger;",
                              lengthy<local<power>>},
                         });

}  // namespace
}  // namespace cojvm::vm::jdk

#include "gpu/bins.hpp"

#include <cmath>

#include "gpu/kernel/formula.hpp"

namespace cojvm::gpu {
namespace {

using Op = Reduction::Op;
using Digits = std::array<std::int64_t, Bins::kDigits + 2>;

constexpr std::int64_t kDigitMask = (std::int64_t{1} << Bins::kDigitBits) - 1;
constexpr int kLeastExponent = -1074;

template <typename Word>
void merge_words(const Bins& bins, std::uint8_t* into, const std::uint8_t* from) {
  Word* a = reinterpret_cast<Word*>(into + bins.offset);
  const Word* b = reinterpret_cast<const Word*>(from + bins.offset);
  const auto with = [&](auto operation) { std::transform(a, a + bins.words(), b, a, operation); };
  if (bins.merge() == Bins::Merge::add) with(std::plus{});
  if (bins.merge() == Bins::Merge::bit_or) with(std::bit_or{});
  if (bins.merge() == Bins::Merge::bit_xor) with(std::bit_xor{});
  if (bins.merge() == Bins::Merge::unsigned_max) with([](Word x, Word y) { return std::max(x, y); });
}

void add_finite(Digits& digits, double value) {
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const unsigned exponent = bits >> 52 & 0x7FF;
  const unsigned shift = std::max(exponent, 1U) - 1;
  Wide rest = Wide{bits << 12 >> 12 | std::uint64_t{exponent != 0} << 52} << shift % Bins::kDigitBits;
  for (unsigned k = shift / Bins::kDigitBits; rest != 0; ++k, rest >>= Bins::kDigitBits) {
    digits[k] += static_cast<std::int64_t>(rest & kDigitMask) * (value < 0 ? -1 : 1);
  }
}

/// Leaves the sign in the last digit.
void carry(Digits& digits) {
  for (std::size_t k = 0; k + 1 < digits.size(); ++k) {
    digits[k + 1] += digits[k] >> Bins::kDigitBits;
    digits[k] &= kDigitMask;
  }
}

double rounded(Digits digits) {
  carry(digits);
  const bool is_negative = digits.back() < 0;
  for (std::int64_t& digit : digits) digit = is_negative ? -digit : digit;
  carry(digits);
  // More leading bits than a double has, and one that says whether any other is set.
  Wide leading = 0;
  int k = digits.size();
  while (k > 0 && leading >> 64 == 0) leading = leading << Bins::kDigitBits | digits[--k];
  leading |= std::any_of(digits.begin(), digits.begin() + k, [](std::int64_t digit) { return digit != 0; });
  return std::ldexp(static_cast<double>(is_negative ? -leading : leading),
                    k * static_cast<int>(Bins::kDigitBits) + kLeastExponent);
}

double add_exactly(const std::int64_t* words, double element) {
  const bool is_up = words[Bins::kDigits] != 0, is_down = words[Bins::kDigits + 1] != 0;
  if (is_up || is_down || !std::isfinite(element)) return element + (is_up ? HUGE_VAL : 0) - (is_down ? HUGE_VAL : 0);
  Digits digits{};
  std::copy_n(words, Bins::kDigits, digits.begin());
  add_finite(digits, element);
  return rounded(digits);
}

}  // namespace

std::int32_t Bins::most_for(vm::BasicType type) {
  return type == vm::BasicType::float_ || type == vm::BasicType::double_ ? 1 << 11 : 1 << 16;
}

Bins::Merge Bins::merge() const {
  return reduction.op == Op::sum                                     ? Merge::add
         : reduction.op == Op::bit_xor                               ? Merge::bit_xor
         : reduction.op == Op::bit_and || reduction.op == Op::bit_or ? Merge::bit_or
                                                                     : Merge::unsigned_max;
}

std::optional<vm::Value> Bins::apply(base::ByteView all, std::size_t index, vm::Value element) const {
  const std::size_t bytes = std::size_t{word_bytes()} * (is_real() ? kWordsOfReal : 1);
  const base::ByteView bin = all.subspan(offset + index * bytes, bytes);
  if (std::ranges::all_of(bin, std::logical_not{})) return std::nullopt;
  if (is_real())
    return vm::Value::of(add_exactly(reinterpret_cast<const std::int64_t*>(bin.data()), element.as<double>()));
  return reduction.combine(element, {vm::load_value(bin.data(), reduction.type).bits ^ reduction.identity().bits});
}

void merge_bins(std::span<const Bins> all, base::Bytes& into, base::ByteView from) {
  if (from.empty()) return;
  if (into.empty()) return into.assign(from.begin(), from.end());
  for (const Bins& bins : all) {
    (bins.word_bytes() == 4 ? merge_words<std::uint32_t> : merge_words<std::uint64_t>)(bins, into.data(), from.data());
  }
}

}  // namespace cojvm::gpu

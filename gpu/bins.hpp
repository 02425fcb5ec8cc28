#pragma once

// Where iterations update the same elements of a small array, as in `counts[x[i]]++`, each core and each block of a GPU
// does so in bins of its own. Those are merged, and the node that entered the loop adds them to the array.
//
// Bins start as zero bytes. An integer's bin holds the value xor the operation's identity, so min and max both become
// an unsigned max. A real's bin holds its exact sum as digits, so the order of the additions cannot show.

#include <span>

#include "base/wire.hpp"
#include "gpu/kernel/reduction.hpp"

namespace cojvm::gpu {

/// Those of one array.
struct Bins {
  enum class Merge : std::uint8_t { add, bit_or, bit_xor, unsigned_max };

  /// Digit k counts units of 2^(k * kDigitBits - 1074). Its word has room for the carries of 2^36 additions.
  static constexpr unsigned kDigitBits = 27;
  static constexpr unsigned kDigits = 78;
  /// Two words after the digits count the infinities of each sign; a NaN is both. An addition touches three words.
  static constexpr unsigned kWordsOfReal = kDigits + 3;

  /// The longest array of this type that gets bins.
  static std::int32_t most_for(vm::BasicType type);

  bool is_real() const { return reduction.type == vm::BasicType::double_; }
  unsigned word_bytes() const { return vm::bytes_of(reduction.type); }
  std::size_t words() const { return std::size_t{capacity} * (is_real() ? kWordsOfReal : 1); }
  std::size_t end() const { return (offset + words() * word_bytes() + 7) / 8 * 8; }
  Merge merge() const;

  /// What the element becomes; a real is a double. Nothing if the bin is blank.
  std::optional<vm::Value> apply(base::ByteView all, std::size_t index, vm::Value element) const;

  std::uint32_t offset;  ///< In the bytes of all a kernel's bins.
  std::uint32_t capacity;
  Reduction reduction;  ///< Of int, long or double.
  base::Filler<2> filler;
};

inline constexpr std::size_t kMaxBinBytes = std::size_t{4} << 20;

inline std::size_t bytes_of_all(std::span<const Bins> all) { return all.empty() ? 0 : all.back().end(); }

/// Either may be empty.
void merge_bins(std::span<const Bins> all, base::Bytes& into, base::ByteView from);

}  // namespace cojvm::gpu

// The loops under String and the character sets. A string's bytes hold Latin-1, or UTF-16 in the processor's order.

#include <algorithm>

#include "vm/jdk/byte_search.hpp"
#include "vm/jdk/shortcuts.hpp"

namespace cojvm::vm::jdk {
namespace {

using Byte = std::uint8_t;
using std::int32_t;

constexpr char16_t kLastAscii = 0x7F, kLastLatin1 = 0xFF;

Value equals(Object* one, Object* other) {
  if (one == nullptr || other == nullptr) return kDecline;
  return Value::of(one->length == other->length &&
                   are_same(one->elements<Byte>(), other->elements<Byte>(), one->length));
}

template <typename Unit>
Value compare(Object* one, Object* other) {
  if (one == nullptr || other == nullptr) return kDecline;
  const std::size_t common = std::min(one->length, other->length);
  const std::size_t at = first_difference(one->elements<Byte>(), other->elements<Byte>(), common) / sizeof(Unit);
  if (at < common / sizeof(Unit)) return Value::of(one->elements<Unit>()[at] - other->elements<Unit>()[at]);
  return Value::of((one->length - other->length) / int32_t{sizeof(Unit)});
}

/// Four steps at a time, so that only one multiplication waits for the one before.
template <typename Unit>
Value hash(Object* value) {
  if (value == nullptr) return kDecline;
  constexpr std::uint32_t kFactor = 31, kSquare = kFactor * kFactor;
  const Unit* unit = value->elements<Unit>();
  std::uint32_t sum = 0;
  std::size_t left = value->length / sizeof(Unit);
  for (; left >= 4; left -= 4, unit += 4) {
    sum = sum * (kSquare * kSquare) + ((unit[0] * kFactor + unit[1]) * kSquare + (unit[2] * kFactor + unit[3]));
  }
#pragma clang loop vectorize(disable) unroll(disable)
  for (; left > 0; --left) sum = sum * kFactor + *unit++;
  return Value::of(sum);
}

Value index_in(Object* value, const void* found) {
  return Value::of(found != nullptr ? static_cast<int32_t>(static_cast<const Byte*>(found) - value->elements<Byte>())
                                    : -1);
}

Value find_char(Object* value, int32_t wanted, int32_t from, int32_t end) {
  const Byte* text = units_of<Byte>(value, 0, end);
  if (text == nullptr || from < 0) return kDecline;
  return index_in(value, from < end ? std::memchr(text + from, wanted, end - from) : nullptr);
}

Value find_string(Object* value, int32_t count, Object* wanted, int32_t wanted_count, int32_t from) {
  const Byte* text = units_of<Byte>(value, 0, count);
  const Byte* word = units_of<Byte>(wanted, 0, wanted_count);
  if (text == nullptr || word == nullptr || wanted_count == 0 || from < 0) return kDecline;
  return index_in(value, find_bytes({text + std::min(from, count), text + count}, {word, word + wanted_count}));
}

Value count_positives(Object* array, int32_t offset, int32_t count) {
  const Byte* const first = units_of<Byte>(array, offset, count);
  if (first == nullptr) return kDecline;
  const Byte* bytes = first;
  const Byte* const end = first + count;
  while (bytes + kVectorBytes <= end && _mm_movemask_epi8(load_unaligned<__m128i>(bytes)) == 0) bytes += kVectorBytes;
  return Value::of(static_cast<int32_t>(std::find_if(bytes, end, [](Byte one) { return one > kLastAscii; }) - first));
}

Value has_negatives(Object* array, int32_t offset, int32_t count) {
  const Value positives = count_positives(array, offset, count);
  return positives.bits == kDeclined ? kDecline : Value::of(positives.as<int32_t>() != count);
}

/// `Wide` is the element of the array that holds the chars.
template <typename Wide>
Value inflate(Object* source, int32_t source_index, Object* target, int32_t target_index, int32_t count) {
  const Byte* from = units_of<Byte>(source, source_index, count);
  auto* to = units_of<char16_t, Wide>(target, target_index, count);
  if (from == nullptr || to == nullptr) return kDecline;
  std::copy_n(from, count, to);
  return {};
}

/// Copies up to the first char that is above `kLast`, and gives how many. It reads each once, since they may change.
template <typename Wide, char16_t kLast>
Value encode(Object* source, int32_t source_index, Object* target, int32_t target_index, int32_t count) {
  const char16_t* from = units_of<char16_t, Wide>(source, source_index, count);
  Byte* to = units_of<Byte>(target, target_index, count);
  if (from == nullptr || to == nullptr) return kDecline;
  constexpr int32_t kStep = kVectorBytes / sizeof(char16_t);
  int32_t done = 0;
  for (; count - done >= kStep; done += kStep) {
    const auto chars = load_unaligned<__m128i>(from + done);
    const __m128i excess = _mm_subs_epu16(chars, _mm_set1_epi16(kLast));
    if (_mm_movemask_epi8(_mm_cmpeq_epi8(excess, _mm_setzero_si128())) != UINT16_MAX) break;
    _mm_storeu_si64(to + done, _mm_packus_epi16(chars, chars));
  }
  for (; done < count; ++done) {
    const char16_t unit = from[done];
    if (unit > kLast) break;
    to[done] = static_cast<Byte>(unit);
  }
  return Value::of(done);
}

Value get_chars(Object* value, int32_t begin, int32_t end, Object* target, int32_t target_index) {
  if (begin >= end) return {};
  if (begin < 0) return kDecline;
  const char16_t* from = units_of<char16_t, Byte>(value, begin, end - begin);
  auto* to = units_of<char16_t>(target, target_index, end - begin);
  if (from == nullptr || to == nullptr) return kDecline;
  std::copy_n(from, end - begin, to);
  return {};
}

const Shortcuts kShortcuts[] = {
    {"java/lang/StringLatin1",
     {Shortcut::reading<equals>("equals([B[B)Z"), Shortcut::reading<compare<Byte>>("compareTo([B[B)I"),
      Shortcut::reading<hash<Byte>>("hashCode([B)I"), Shortcut::reading<find_char>("indexOfChar([BIII)I"),
      Shortcut::reading<find_string>("indexOf([BI[BII)I"), Shortcut::writing<inflate<char16_t>>("inflate([BI[CII)V"),
      Shortcut::writing<inflate<Byte>>("inflate([BI[BII)V")}},
    {"java/lang/StringUTF16", {Shortcut::reading<equals>("equals([B[B)Z")}, kUntil21},
    {"java/lang/StringCoding", {Shortcut::reading<count_positives>("countPositives([BII)I")}, kSince21},
    // Older libraries expect zero from `compress` unless all fit, but only compare it with the length.
    {"java/lang/StringUTF16",
     {Shortcut::reading<compare<char16_t>>("compareTo([B[B)I"), Shortcut::reading<hash<char16_t>>("hashCode([B)I"),
      Shortcut::writing<encode<char16_t, kLastLatin1>>("compress([CI[BII)I"),
      Shortcut::writing<encode<Byte, kLastLatin1>>("compress([BI[BII)I"),
      Shortcut::writing<get_chars>("getChars([BII[CI)V")}},
    {"java/lang/StringCoding",
     {Shortcut::reading<has_negatives>("hasNegatives([BII)Z"),
      Shortcut::writing<encode<Byte, kLastLatin1>>("implEncodeISOArray([BI[BII)I"),
      Shortcut::writing<encode<char16_t, kLastAscii>>("implEncodeAsciiArray([CI[BII)I")}},
    {"sun/nio/cs/ISO_8859_1$Encoder",
     {Shortcut::writing<encode<char16_t, kLastLatin1>>("implEncodeISOArray([CI[BII)I")}},
};

}  // namespace
}  // namespace cojvm::vm::jdk

#include "vm/jdk/strings.hpp"

#include <algorithm>
#include <numeric>

#include "vm/jdk/builtins.hpp"
#include "vm/runtime/directory/directory.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownField<Object*> kValue(kString, "value", "[B");
/// Zero for Latin-1, one for UTF-16.
const KnownField<std::int8_t> kCoder(kString, "coder", "B");

Object* intern_string(JavaThread& /*thread*/, Object* string) {
  return directory().interned_strings.propose(to_utf8(string), string);
}

Object* new_bytes(JavaThread& thread, std::size_t count) {
  return new_array(thread, primitive_array_class(BasicType::byte), static_cast<std::int32_t>(count));
}

Object* string_around(JavaThread& thread, Object* value, bool is_wide) {
  Object* string = new_instance(thread, *kString);
  kValue(string) = value;
  kCoder(string) = is_wide ? 1 : 0;
  return string;
}

const Builtins kStringBuiltins("java/lang/String", {{"intern()Ljava/lang/String;", central<intern_string>}});
const Builtins kUtf16Builtins("java/lang/StringUTF16", kUntil21, {{"isBigEndian()Z", nothing}});

}  // namespace

std::u16string from_utf8(std::string_view utf8) {
  std::u16string text;
  text.reserve(utf8.size());
  while (!utf8.empty()) {
    const auto first = static_cast<std::uint8_t>(utf8[0]);
    std::size_t length = std::countl_one(first);
    const auto continues = [](char byte) { return (byte & 0xC0) == 0x80; };
    if (length < 2 || length > 4 || length > utf8.size() || !std::ranges::all_of(utf8.substr(1, length - 1), continues))
      length = 1;
    char32_t point = length == 1 ? first : first & (0x7F >> length);
    for (const char byte : utf8.substr(1, length - 1)) point = point << 6 | (byte & 0x3F);
    if (point > 0xFFFF) {
      text.push_back(0xD800 + ((point - 0x10000) >> 10));
      point = 0xDC00 + (point & 0x3FF);
    }
    text.push_back(point);
    utf8.remove_prefix(length);
  }
  return text;
}

Object* new_string(JavaThread& thread, std::string_view utf8) {
  // Most are in ASCII, such as the messages of failed checks, which may be hot.
  if (std::reduce(utf8.begin(), utf8.end(), '\0', std::bit_or<char>()) < 0) return new_string(thread, from_utf8(utf8));
  Object* value = new_bytes(thread, utf8.size());
  std::ranges::copy(utf8, value->elements<char>());
  return string_around(thread, value, false);
}

Object* new_string(JavaThread& thread, std::u16string_view text) {
  const bool is_wide = std::ranges::any_of(text, [](char16_t unit) { return unit > 0xFF; });
  Object* value = new_bytes(thread, text.size() << is_wide);
  if (is_wide) {
    std::ranges::copy(text, value->elements<char16_t>());
  } else {
    std::ranges::copy(text, value->elements<std::uint8_t>());
  }
  return string_around(thread, value, is_wide);
}

std::int32_t string_length(Object* string) { return kValue(string)->length >> kCoder(string); }

std::u16string string_chars(Object* string, std::int32_t start, std::int32_t count) {
  Object* value = kValue(string);
  if (kCoder(string) != 0) return {value->elements<char16_t>() + start, static_cast<std::size_t>(count)};
  const base::ByteView latin1 = bytes_in(value).subspan(start, count);
  return {latin1.begin(), latin1.end()};
}

std::string to_utf8(std::u16string_view text) {
  std::string utf8;
  utf8.reserve(text.size());
  for (const char16_t unit : text) {
    if (unit != 0 && unit < 0x80) {
      utf8.push_back(static_cast<char>(unit));
      continue;
    }
    if (unit >= 0x800) utf8.push_back(static_cast<char>(0xE0 | unit >> 12));
    utf8.push_back(static_cast<char>((unit >= 0x800 ? 0x80 : 0xC0) | (unit >> 6 & 0x3F)));
    utf8.push_back(static_cast<char>(0x80 | (unit & 0x3F)));
  }
  return utf8;
}

std::string to_utf8(Object* string) { return to_utf8(string_chars(string, 0, string_length(string))); }

std::string to_standard_utf8(Object* string) {
  const std::u16string text = string_chars(string, 0, string_length(string));
  const auto has_tag = [&](std::size_t index, char16_t tag) { return (text[index] & 0xFC00) == tag; };
  std::string utf8;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (!has_tag(index, 0xD800) || !has_tag(index + 1, 0xDC00)) {
      utf8 += to_utf8({&text[index], 1});
      continue;
    }
    const char32_t point = 0x10000 + ((text[index] & 0x3FF) << 10) + (text[index + 1] & 0x3FF);
    utf8.push_back(static_cast<char>(0xF0 | point >> 18));
    for (const int shift : {12, 6, 0}) utf8.push_back(static_cast<char>(0x80 | (point >> shift & 0x3F)));
    ++index;
  }
  return utf8;
}

}  // namespace cojvm::vm::jdk

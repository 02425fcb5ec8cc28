#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "vm/classfile/descriptor.hpp"
#include "vm/classfile/reader.hpp"

namespace cojvm::vm {

enum class Tag : std::uint8_t {
  none = 0,
  utf8 = 1,
  integer = 3,
  float_ = 4,
  long_ = 5,
  double_ = 6,
  class_ = 7,
  string = 8,
  field = 9,
  method = 10,
  interface_method = 11,
  name_and_type = 12,
  method_handle = 15,
  method_type = 16,
  dynamic = 17,
  invoke_dynamic = 18,
};

/// A field, method or dynamic entry. `owner` is a class entry, or the bootstrap method's number if dynamic.
struct MemberRef {
  std::uint16_t owner;
  std::string_view name;
  std::string_view descriptor;
};

struct HandleRef {
  std::uint8_t kind;
  std::uint16_t member;
};

/// A class file's constants, as views of its bytes. A wrong index or tag throws MalformedClass.
class ConstantPool {
 public:
  ConstantPool() = default;
  ConstantPool(Reader& reader, unsigned major_version);

  std::uint16_t size() const { return tags_.size(); }
  Tag tag(std::uint16_t index) const { return index < tags_.size() ? tags_[index] : Tag::none; }

  /// In the JVM's modified UTF-8.
  std::string_view utf8(std::uint16_t index) const;
  std::string_view class_name(std::uint16_t index) const;
  /// The text of a string or method type entry.
  std::string_view text(std::uint16_t index) const;
  /// The bits of an integer, float, long or double entry, zero-extended.
  std::uint64_t bits(std::uint16_t index) const;
  MemberRef member(std::uint16_t index) const;
  std::pair<std::string_view, std::string_view> name_and_type(std::uint16_t index) const;
  HandleRef handle(std::uint16_t index) const;
  /// Whether ldc can load the entry, and as what.
  bool is_loadable(std::uint16_t index) const;
  BasicType loaded_type(std::uint16_t index) const;

 private:
  const std::uint8_t* entry(std::uint16_t index, Tag expected) const;
  void check_entry(std::uint16_t index) const;

  std::vector<Tag> tags_;
  std::vector<const std::uint8_t*> entries_;
};

}  // namespace cojvm::vm

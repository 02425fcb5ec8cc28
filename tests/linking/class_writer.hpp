#pragma once

#include <string>
#include <vector>

#include "base/wire.hpp"
#include "vm/classfile/class_file.hpp"
#include "vm/classfile/spec_names.hpp"

namespace cojvm::vm {

/// Writes a class file. A method that is not abstract only throws null.
class ClassWriter {
 public:
  /// An empty `super` is none.
  explicit ClassWriter(std::string_view name, std::string_view super = spec::kObject,
                       std::uint16_t flags = flag::kPublic);

  ClassWriter& implement(std::string_view interface);
  ClassWriter& field(std::string_view name, std::string_view descriptor, std::uint16_t flags = flag::kPublic);
  ClassWriter& method(std::string_view name, std::string_view descriptor = "()V", std::uint16_t flags = flag::kPublic);

  /// These return the index of a new constant pool entry.
  std::uint16_t class_entry(std::string_view name);
  std::uint16_t member_entry(Tag tag, std::string_view owner, std::string_view name, std::string_view descriptor);

  const std::string& name() const { return name_; }
  base::Bytes bytes() const;

 private:
  struct Table {
    std::uint16_t count = 0;
    base::Bytes bytes;
  };

  std::uint16_t text_entry(std::string_view text);
  std::uint16_t entry(Tag tag, std::initializer_list<unsigned> parts);

  std::string name_;
  Table pool_{.count = 1};
  base::Bytes identity_;
  Table interfaces_, fields_, methods_;
};

}  // namespace cojvm::vm

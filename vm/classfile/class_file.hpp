#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "vm/classfile/constant_pool.hpp"

namespace cojvm::vm {

namespace flag {
inline constexpr std::uint16_t kPublic = 0x1, kPrivate = 0x2, kProtected = 0x4, kStatic = 0x8, kFinal = 0x10,
                               kSynchronized = 0x20, kSuper = 0x20, kVolatile = 0x40, kVarargs = 0x80, kNative = 0x100,
                               kInterface = 0x200, kAbstract = 0x400, kEnum = 0x4000, kModule = 0x8000;
}

/// Becomes UnsupportedClassVersionError.
struct UnsupportedVersion : MalformedClass {
  using MalformedClass::MalformedClass;
};

/// Throws UnsupportedVersion unless that release of Java runs the file. It leaves all other faults to ClassFile.
void check_class_version(base::ByteView file_bytes, unsigned release, bool enables_preview);

struct Attribute {
  std::string_view name;
  base::ByteView data;
};

struct Attributes {
  std::vector<Attribute> all;
  std::optional<base::ByteView> find(std::string_view name) const;
};

struct ExceptionHandler {
  std::uint16_t start, end, handler;
  std::uint16_t catch_type;  ///< A class entry; zero catches everything.
};

struct Code {
  std::uint16_t max_stack = 0;
  std::uint16_t max_locals = 0;
  base::ByteView bytecode;
  std::vector<ExceptionHandler> handlers;
  Attributes attributes;

  /// -1 without a line number table.
  int line_of(std::uint32_t bci) const;
};

struct MemberInfo {
  std::uint16_t flags = 0;
  std::string_view name;
  std::string_view descriptor;
  Attributes attributes;
  std::optional<Code> code;
};

struct BootstrapMethod {
  std::uint16_t handle;
  std::vector<std::uint16_t> arguments;
};

/// A parsed class file. Its views point into `bytes`.
struct ClassFile {
  /// Throws MalformedClass.
  explicit ClassFile(base::Bytes file_bytes);
  ClassFile(const ClassFile&) = delete;
  ClassFile& operator=(const ClassFile&) = delete;

  /// Whether the attributes hold a run-time visible annotation with this descriptor.
  bool has_annotation(const Attributes& where, std::string_view descriptor) const;
  /// The u2 items of an attribute that is a counted list of them; empty if it is absent.
  static std::vector<std::uint16_t> index_list(const Attributes& where, std::string_view name);

  base::Bytes bytes;
  std::uint16_t major_version = 0;
  ConstantPool pool;
  std::uint16_t flags = 0;
  std::uint16_t this_index = 0;
  std::string_view name;
  std::string_view super_name;  ///< Empty for java/lang/Object.
  std::vector<std::string_view> interface_names;
  std::vector<MemberInfo> fields;
  std::vector<MemberInfo> methods;
  std::vector<BootstrapMethod> bootstrap_methods;
  Attributes attributes;
};

/// An entry of the InnerClasses attribute.
struct InnerClass {
  std::uint16_t inner, outer, name, flags;
};
std::vector<InnerClass> inner_classes(const ClassFile& file);

/// An entry of the Record attribute; the flags are zero.
std::vector<MemberInfo> record_components(const ClassFile& file);

/// Skips an annotation's element-value pairs: the reader stands just after the type index.
void skip_annotation_elements(Reader& reader);

}  // namespace cojvm::vm

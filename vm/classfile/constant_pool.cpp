#include "vm/classfile/constant_pool.hpp"

#include "vm/classfile/descriptor.hpp"

namespace cojvm::vm {
namespace {

std::size_t entry_bytes(Tag tag, unsigned major_version) {
  switch (tag) {
    case Tag::class_:
    case Tag::string:
      return 2;
    case Tag::integer:
    case Tag::float_:
    case Tag::field:
    case Tag::method:
    case Tag::interface_method:
    case Tag::name_and_type:
      return 4;
    case Tag::long_:
    case Tag::double_:
      return 8;
    case Tag::method_type:
    case Tag::method_handle:
    case Tag::invoke_dynamic:
    case Tag::dynamic:
      if (major_version < (tag == Tag::dynamic ? 55 : 51)) break;
      return tag == Tag::method_type ? 2 : tag == Tag::method_handle ? 3 : 4;
    default:
      break;
  }
  throw MalformedClass(fmt::format("Unknown constant tag {}", static_cast<int>(tag)));
}

bool is_modified_utf8(base::ByteView text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::uint8_t first = text[at++];
    if (first != 0 && first < 0x80) continue;
    if (first < 0xC0 || first >= 0xF0) return false;
    for (int rest = first < 0xE0 ? 1 : 2; rest > 0; --rest) {
      if (at == text.size() || (text[at] & 0xC0) != 0x80) return false;
      ++at;
    }
  }
  return true;
}

void require(bool holds, std::string_view what, std::string_view text) {
  if (!holds) throw MalformedClass(fmt::format("Illegal {} \"{}\"", what, text));
}

[[noreturn]] void bad_index(std::uint16_t index) {
  throw MalformedClass(fmt::format("Invalid constant pool index {}", index));
}

bool handle_may_refer_to(std::uint8_t kind, Tag member) {
  if (kind >= 1 && kind <= 4) return member == Tag::field;
  if (kind == 5 || kind == 8) return member == Tag::method;
  if (kind == 6 || kind == 7) return member == Tag::method || member == Tag::interface_method;
  return kind == 9 && member == Tag::interface_method;
}

}  // namespace

ConstantPool::ConstantPool(Reader& reader, unsigned major_version) {
  const unsigned count = reader.u2();
  tags_.resize(count, Tag::none);
  entries_.resize(count);
  for (unsigned index = 1; index < count; ++index) {
    const Tag tag = tags_[index] = Tag{reader.u1()};
    entries_[index] = reader.position();
    if (tag != Tag::utf8) {
      reader.take(entry_bytes(tag, major_version));
    } else if (!is_modified_utf8(reader.take(reader.u2()))) {
      throw MalformedClass("Illegal UTF8 string in constant pool");
    }
    if ((tag == Tag::long_ || tag == Tag::double_) && ++index == count) bad_index(index);
  }
  for (unsigned index = 1; index < count; ++index) check_entry(index);
}

void ConstantPool::check_entry(std::uint16_t index) const {
  const Tag kind = tags_[index];
  switch (kind) {
    case Tag::class_: {
      const std::string_view name = class_name(index);
      require(name.starts_with('[') ? is_field_descriptor(name) : is_class_name(name), "class name", name);
      break;
    }
    case Tag::string:
      text(index);
      break;
    case Tag::method_type:
      require(is_method_descriptor(text(index)), "method signature", text(index));
      break;
    case Tag::name_and_type:
      utf8(read_u2(entries_[index]));
      utf8(read_u2(entries_[index] + 2));
      break;
    case Tag::field:
    case Tag::dynamic: {
      const MemberRef field = member(index);
      if (kind == Tag::field) class_name(field.owner);
      require(is_field_name(field.name), "field name", field.name);
      require(is_field_descriptor(field.descriptor), "field signature", field.descriptor);
      break;
    }
    case Tag::method:
    case Tag::interface_method:
    case Tag::invoke_dynamic: {
      const MemberRef method = member(index);
      if (kind != Tag::invoke_dynamic) class_name(method.owner);
      require(is_method_name(method.name) && method.name != "<clinit>", "method name", method.name);
      require(is_method_descriptor(method.descriptor) && (method.name != "<init>" || method.descriptor.ends_with('V')),
              "method signature", method.descriptor);
      break;
    }
    case Tag::method_handle: {
      const HandleRef reference = handle(index);
      if (!handle_may_refer_to(reference.kind, tag(reference.member))) bad_index(reference.member);
      const std::string_view name = member(reference.member).name;
      require(reference.kind <= 4 || (reference.kind == 8) == (name == "<init>"), "method handle name", name);
      break;
    }
    default:
      break;
  }
}

const std::uint8_t* ConstantPool::entry(std::uint16_t index, Tag expected) const {
  if (tag(index) != expected) bad_index(index);
  return entries_[index];
}

std::string_view ConstantPool::utf8(std::uint16_t index) const {
  const std::uint8_t* at = entry(index, Tag::utf8);
  return {reinterpret_cast<const char*>(at + 2), read_u2(at)};
}

std::string_view ConstantPool::class_name(std::uint16_t index) const {
  return utf8(read_u2(entry(index, Tag::class_)));
}

std::string_view ConstantPool::text(std::uint16_t index) const {
  return utf8(read_u2(entry(index, tag(index) == Tag::string ? Tag::string : Tag::method_type)));
}

std::uint64_t ConstantPool::bits(std::uint16_t index) const {
  const Tag kind = tag(index);
  if (kind == Tag::integer || kind == Tag::float_) return read_u4(entries_[index]);
  if (kind != Tag::long_ && kind != Tag::double_) bad_index(index);
  return std::uint64_t{read_u4(entries_[index])} << 32 | read_u4(entries_[index] + 4);
}

MemberRef ConstantPool::member(std::uint16_t index) const {
  const Tag kind = tag(index);
  if ((kind < Tag::field || kind > Tag::interface_method) && kind < Tag::dynamic) bad_index(index);
  const auto [name, descriptor] = name_and_type(read_u2(entries_[index] + 2));
  return {read_u2(entries_[index]), name, descriptor};
}

std::pair<std::string_view, std::string_view> ConstantPool::name_and_type(std::uint16_t index) const {
  const std::uint8_t* at = entry(index, Tag::name_and_type);
  return {utf8(read_u2(at)), utf8(read_u2(at + 2))};
}

HandleRef ConstantPool::handle(std::uint16_t index) const {
  const std::uint8_t* at = entry(index, Tag::method_handle);
  return {at[0], read_u2(at + 1)};
}

bool ConstantPool::is_loadable(std::uint16_t index) const {
  const Tag kind = tag(index);
  return (kind >= Tag::integer && kind <= Tag::string) || (kind >= Tag::method_handle && kind <= Tag::dynamic);
}

BasicType ConstantPool::loaded_type(std::uint16_t index) const {
  switch (tag(index)) {
    case Tag::integer:
      return BasicType::int_;
    case Tag::float_:
      return BasicType::float_;
    case Tag::long_:
      return BasicType::long_;
    case Tag::double_:
      return BasicType::double_;
    case Tag::dynamic:
      return basic_type_of(member(index).descriptor);
    default:
      return BasicType::reference;
  }
}

}  // namespace cojvm::vm

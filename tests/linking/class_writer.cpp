#include "tests/linking/class_writer.hpp"

#include "base/ids.hpp"
#include "vm/classfile/opcodes.hpp"

namespace cojvm::vm {
namespace {

constexpr unsigned kJava8 = 52;
constexpr unsigned kLocals = 8;

void put_shorts(base::Bytes& out, std::initializer_list<unsigned> values) {
  for (const unsigned value : values) {
    out.push_back(value >> 8);
    out.push_back(value & 0xFF);
  }
}

void append(base::Bytes& out, const auto& more) { out.insert(out.end(), more.begin(), more.end()); }

}  // namespace

ClassWriter::ClassWriter(std::string_view name, std::string_view super, std::uint16_t flags) : name_(name) {
  put_shorts(identity_, {flags, class_entry(name), super.empty() ? 0U : class_entry(super)});
}

ClassWriter& ClassWriter::implement(std::string_view interface) {
  ++interfaces_.count;
  put_shorts(interfaces_.bytes, {class_entry(interface)});
  return *this;
}

ClassWriter& ClassWriter::field(std::string_view name, std::string_view descriptor, std::uint16_t flags) {
  ++fields_.count;
  put_shorts(fields_.bytes, {flags, text_entry(name), text_entry(descriptor), 0});
  return *this;
}

ClassWriter& ClassWriter::method(std::string_view name, std::string_view descriptor, std::uint16_t flags) {
  ++methods_.count;
  const bool has_code = (flags & flag::kAbstract) == 0;
  put_shorts(methods_.bytes, {flags, text_entry(name), text_entry(descriptor), has_code ? 1U : 0U});
  if (!has_code) return *this;
  base::Bytes code;
  put_shorts(code, {1, kLocals, 0, 2});
  append(code, std::array{raw(Op::aconst_null), raw(Op::athrow)});
  put_shorts(code, {0, 0});  // No handlers, and no attributes.
  put_shorts(methods_.bytes, {text_entry("Code"), 0, static_cast<unsigned>(code.size())});
  append(methods_.bytes, code);
  return *this;
}

std::uint16_t ClassWriter::class_entry(std::string_view name) { return entry(Tag::class_, {text_entry(name)}); }

std::uint16_t ClassWriter::member_entry(Tag tag, std::string_view owner, std::string_view name,
                                        std::string_view descriptor) {
  return entry(tag, {class_entry(owner), entry(Tag::name_and_type, {text_entry(name), text_entry(descriptor)})});
}

std::uint16_t ClassWriter::text_entry(std::string_view text) {
  const std::uint16_t index = entry(Tag::utf8, {static_cast<unsigned>(text.size())});
  append(pool_.bytes, text);
  return index;
}

std::uint16_t ClassWriter::entry(Tag tag, std::initializer_list<unsigned> parts) {
  pool_.bytes.push_back(raw(tag));
  put_shorts(pool_.bytes, parts);
  return pool_.count++;
}

base::Bytes ClassWriter::bytes() const {
  base::Bytes out;
  put_shorts(out, {0xCAFE, 0xBABE, 0, kJava8, pool_.count});
  append(out, pool_.bytes);
  append(out, identity_);
  for (const Table* table : {&interfaces_, &fields_, &methods_}) {
    put_shorts(out, {table->count});
    append(out, table->bytes);
  }
  put_shorts(out, {0});
  return out;
}

}  // namespace cojvm::vm

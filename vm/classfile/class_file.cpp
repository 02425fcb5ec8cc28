#include "vm/classfile/class_file.hpp"

#include <algorithm>
#include <bit>

#include "vm/classfile/descriptor.hpp"
#include "vm/classfile/spec_names.hpp"

namespace cojvm::vm {
namespace {

constexpr std::uint32_t kMagic = 0xCAFEBABE;
constexpr unsigned kOldestClassVersion = 45;
/// The major version is this much above the release of Java.
constexpr unsigned kVersionAboveRelease = 44;
constexpr unsigned kFirstVersionWithPreviews = 56, kPreviewMinorVersion = 0xFFFF;
constexpr unsigned kMaxArgumentSlots = 255;
constexpr unsigned kMaxAnnotationDepth = 256;
constexpr std::uint16_t kVisibility = flag::kPublic | flag::kPrivate | flag::kProtected;

template <typename... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) [[unlikely]]
    throw MalformedClass(fmt::format(format, std::forward<Args>(args)...));
}

Attributes read_attributes(Reader& reader, const ConstantPool& pool) {
  Attributes attributes;
  attributes.all.resize(reader.u2());
  for (Attribute& attribute : attributes.all) {
    attribute.name = pool.utf8(reader.u2());
    attribute.data = reader.take(reader.u4());
  }
  return attributes;
}

void check_text_attribute(const Attributes& attributes, std::string_view name, const ConstantPool& pool) {
  if (const auto data = attributes.find(name)) {
    require(data->size() == 2, "Wrong {} attribute length {}", name, data->size());
    pool.utf8(read_u2(data->data()));
  }
}

void check_class_list(const Attributes& attributes, std::string_view name, const ConstantPool& pool) {
  for (const std::uint16_t index : ClassFile::index_list(attributes, name)) pool.class_name(index);
}

void check_table(const Attribute& attribute, std::size_t row_bytes) {
  Reader reader(attribute.data);
  reader.take(reader.u2() * row_bytes);
  require(reader.at_end(), "{} attribute has wrong length", attribute.name);
}

Code read_code(base::ByteView data, const ConstantPool& pool) {
  Reader reader(data);
  Code code;
  code.max_stack = reader.u2();
  code.max_locals = reader.u2();
  code.bytecode = reader.take(reader.u4());
  const std::size_t length = code.bytecode.size();
  require(length > 0 && length <= 0xFFFF, "Invalid method Code length {}", length);
  code.handlers.resize(reader.u2());
  for (ExceptionHandler& handler : code.handlers) {
    handler = {reader.u2(), reader.u2(), reader.u2(), reader.u2()};
    require(handler.start < handler.end && handler.end <= length, "Illegal exception table range");
    require(handler.handler < length, "Illegal exception table handler");
    if (handler.catch_type != 0) pool.class_name(handler.catch_type);
  }
  code.attributes = read_attributes(reader, pool);
  require(reader.at_end(), "Code segment has wrong length");
  for (const Attribute& attribute : code.attributes.all) {
    if (attribute.name == "LineNumberTable") check_table(attribute, 4);
    if (attribute.name == "LocalVariableTable") check_table(attribute, 10);
  }
  return code;
}

void check_constant_value(const MemberInfo& field, const ConstantPool& pool) {
  const auto data = field.attributes.find("ConstantValue");
  if (!data || (field.flags & flag::kStatic) == 0) return;
  require(data->size() == 2, "Invalid ConstantValue field attribute length {}", data->size());
  const std::uint16_t index = read_u2(data->data());
  const BasicType type = basic_type_of(field.descriptor);
  const BasicType widened = bytes_of(type) < 4 ? BasicType::int_ : type;
  const bool fits = type == BasicType::reference
                        ? pool.tag(index) == Tag::string && field.descriptor == spec::kStringDescriptor
                        : pool.tag(index) != Tag::dynamic && pool.loaded_type(index) == widened;
  require(fits, "Inconsistent constant value type");
}

void check_field(const MemberInfo& field, const ClassFile& file) {
  require(is_field_name(field.name), "Illegal field name \"{}\"", field.name);
  require(is_field_descriptor(field.descriptor), "Field \"{}\" has illegal signature \"{}\"", field.name,
          field.descriptor);
  constexpr std::uint16_t kConstant = flag::kPublic | flag::kStatic | flag::kFinal;
  const bool legal = std::popcount<unsigned>(field.flags & kVisibility) <= 1 &&
                     std::popcount<unsigned>(field.flags & (flag::kFinal | flag::kVolatile)) <= 1 &&
                     ((file.flags & flag::kInterface) == 0 || (field.flags & kConstant) == kConstant);
  require(legal, "Illegal field modifiers 0x{:X}", field.flags);
  check_constant_value(field, file.pool);
}

bool has_legal_modifiers(const MemberInfo& method, bool in_interface) {
  const auto has = [&](unsigned mask) { return (method.flags & mask) != 0; };
  constexpr unsigned kNeedsBody = flag::kFinal | flag::kSynchronized | flag::kNative;
  if (std::popcount<unsigned>(method.flags & kVisibility) > 1) return false;
  if (method.name == "<init>") return !in_interface && !has(kNeedsBody | flag::kStatic | flag::kAbstract);
  if (has(flag::kAbstract) && has(kNeedsBody | flag::kStatic | flag::kPrivate)) return false;
  return !in_interface || (has(flag::kPublic | flag::kPrivate) && !has(kNeedsBody));
}

void finish_method(MemberInfo& method, const ClassFile& file) {
  require(is_method_name(method.name), "Illegal method name \"{}\"", method.name);
  require(is_method_descriptor(method.descriptor) && (method.name[0] != '<' || method.descriptor.ends_with('V')),
          "Method \"{}\" has illegal signature \"{}\"", method.name, method.descriptor);
  if (method.name == "<clinit>") {
    require(file.major_version < 51 || (method.flags & flag::kStatic) != 0, "Method <clinit> is not static");
    method.flags = flag::kStatic;
  } else {
    require(has_legal_modifiers(method, (file.flags & flag::kInterface) != 0),
            "Method {} has illegal modifiers: 0x{:X}", method.name, method.flags);
  }
  const unsigned slots = parameter_slots(method.descriptor) + ((method.flags & flag::kStatic) == 0 ? 1 : 0);
  require(slots <= kMaxArgumentSlots, "Too many arguments in method signature");
  const auto code = method.attributes.find("Code");
  if ((method.flags & (flag::kNative | flag::kAbstract)) != 0) {
    require(!code, "Code attribute in native or abstract methods");
  } else {
    require(code.has_value(), "Absent Code attribute in method that is not native or abstract");
    method.code = read_code(*code, file.pool);
    require(slots <= method.code->max_locals, "Arguments can't fit into locals");
  }
  check_class_list(method.attributes, "Exceptions", file.pool);
}

MemberInfo read_member(Reader& reader, const ConstantPool& pool, std::uint16_t flags) {
  MemberInfo member{flags, pool.utf8(reader.u2()), pool.utf8(reader.u2()), read_attributes(reader, pool)};
  check_text_attribute(member.attributes, "Signature", pool);
  return member;
}

std::vector<MemberInfo> read_members(Reader& reader, const ConstantPool& pool, std::string_view kind) {
  std::vector<MemberInfo> members(reader.u2());
  std::vector<std::pair<std::string_view, std::string_view>> keys;
  keys.reserve(members.size());
  for (MemberInfo& member : members) {
    member = read_member(reader, pool, reader.u2());
    keys.emplace_back(member.name, member.descriptor);
  }
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
    throw MalformedClass(
        fmt::format(R"(Duplicate {} name "{}" with signature "{}")", kind, twice->first, twice->second));
  }
  return members;
}

std::vector<BootstrapMethod> read_bootstrap_methods(const ClassFile& file) {
  std::vector<BootstrapMethod> methods;
  if (const auto data = file.attributes.find("BootstrapMethods")) {
    Reader reader(*data);
    methods.resize(reader.u2());
    for (BootstrapMethod& method : methods) {
      file.pool.handle(method.handle = reader.u2());
      method.arguments.resize(reader.u2());
      for (std::uint16_t& argument : method.arguments) {
        argument = reader.u2();
        require(file.pool.is_loadable(argument), "Bootstrap argument {} has bad constant type", argument);
      }
    }
  }
  for (unsigned index = 1; index < file.pool.size(); ++index) {
    require(file.pool.tag(index) < Tag::dynamic || file.pool.member(index).owner < methods.size(),
            "Missing BootstrapMethods attribute");
  }
  return methods;
}

void check_class_attributes(const ClassFile& file) {
  const ConstantPool& pool = file.pool;
  check_text_attribute(file.attributes, "SourceFile", pool);
  check_text_attribute(file.attributes, "Signature", pool);
  check_class_list(file.attributes, "NestMembers", pool);
  check_class_list(file.attributes, "PermittedSubclasses", pool);
  if (const auto host = file.attributes.find("NestHost")) pool.class_name(Reader(*host).u2());
  if (const auto enclosing = file.attributes.find("EnclosingMethod")) {
    Reader reader(*enclosing);
    pool.class_name(reader.u2());
    if (const std::uint16_t method = reader.u2()) pool.name_and_type(method);
  }
  for (const InnerClass& entry : inner_classes(file)) {
    pool.class_name(entry.inner);
    if (entry.outer != 0) pool.class_name(entry.outer);
    if (entry.name != 0) pool.utf8(entry.name);
  }
  for (const MemberInfo& component : record_components(file)) {
    require(is_field_descriptor(component.descriptor), "Record component \"{}\" has illegal signature", component.name);
  }
}

void skip_element_value(Reader& reader, unsigned depth);

void skip_elements(Reader& reader, unsigned depth) {
  for (unsigned pairs = reader.u2(); pairs > 0; --pairs) {
    reader.u2();
    skip_element_value(reader, depth);
  }
}

void skip_element_value(Reader& reader, unsigned depth) {
  require(depth < kMaxAnnotationDepth, "Annotations nest too deeply");
  const std::uint8_t tag = reader.u1();
  const std::uint16_t first = reader.u2();
  if (tag == 'e') reader.u2();
  if (tag == '@') skip_elements(reader, depth + 1);
  for (unsigned item = 0; tag == '[' && item < first; ++item) skip_element_value(reader, depth + 1);
}

}  // namespace

void check_class_version(base::ByteView file_bytes, unsigned release, bool enables_preview) {
  Reader reader(file_bytes);
  if (reader.u4() != kMagic) return;
  const unsigned minor = reader.u2(), major = reader.u2();
  const unsigned newest = release + kVersionAboveRelease;
  const auto advice = [&] {
    return fmt::format("it needs Java {}, and --java-home chooses the JDK", major - kVersionAboveRelease);
  };
  if (major > newest) {
    throw UnsupportedVersion(
        fmt::format("has been compiled by a more recent version of the Java Runtime (class file version {}.{}), this "
                    "version of the Java Runtime only recognizes class file versions up to {}.0; {}",
                    major, minor, newest, advice()));
  }
  const bool is_marked = major >= kFirstVersionWithPreviews && minor != 0;
  if (major < kOldestClassVersion || (is_marked && minor != kPreviewMinorVersion))
    throw UnsupportedVersion(fmt::format("has the invalid class file version {}.{}", major, minor));
  if (is_marked && (major != newest || !enables_preview)) {
    throw UnsupportedVersion(fmt::format("(class file version {}.{}) uses preview features; {}", major, minor,
                                         major != newest ? advice() : "try running with '--enable-preview'"));
  }
}

void skip_annotation_elements(Reader& reader) { skip_elements(reader, 0); }

std::optional<base::ByteView> Attributes::find(std::string_view name) const {
  const auto found = std::ranges::find(all, name, &Attribute::name);
  return found == all.end() ? std::nullopt : std::optional(found->data);
}

int Code::line_of(std::uint32_t bci) const {
  int line = -1;
  std::uint32_t best_start = 0;
  for (const Attribute& table : attributes.all) {
    for (std::size_t at = 2; table.name == "LineNumberTable" && at < table.data.size(); at += 4) {
      const std::uint32_t start = read_u2(&table.data[at]);
      if (start == bci) return read_u2(&table.data[at + 2]);
      if (start < bci && start >= best_start) {
        best_start = start;
        line = read_u2(&table.data[at + 2]);
      }
    }
  }
  return line;
}

ClassFile::ClassFile(base::Bytes file_bytes) : bytes(std::move(file_bytes)) {
  Reader reader(bytes);
  const std::uint32_t magic = reader.u4();
  require(magic == kMagic, "Incompatible magic value {}", magic);
  reader.u2();
  major_version = reader.u2();
  pool = ConstantPool(reader, major_version);

  flags = reader.u2();
  if ((flags & flag::kInterface) != 0 && major_version < 50) flags |= flag::kAbstract;
  const bool is_abstract = (flags & flag::kAbstract) != 0;
  require((is_abstract ? flags & flag::kFinal : flags & flag::kInterface) == 0, "Illegal class modifiers 0x{:X}",
          flags);
  name = pool.class_name(this_index = reader.u2());
  require(name[0] != '[', "Bad class name");
  if (const std::uint16_t super_index = reader.u2()) super_name = pool.class_name(super_index);
  require(super_name.empty() ? name == spec::kObject : super_name[0] != '[', "Invalid superclass");
  require((flags & flag::kInterface) == 0 || super_name == spec::kObject,
          "Interfaces must have java.lang.Object as superclass");
  interface_names.resize(reader.u2());
  for (std::string_view& interface : interface_names) interface = pool.class_name(reader.u2());

  fields = read_members(reader, pool, "field");
  for (const MemberInfo& field : fields) check_field(field, *this);
  methods = read_members(reader, pool, "method");
  for (MemberInfo& method : methods) finish_method(method, *this);
  attributes = read_attributes(reader, pool);
  require(reader.at_end(), "Extra bytes at the end");
  bootstrap_methods = read_bootstrap_methods(*this);
  check_class_attributes(*this);
}

bool ClassFile::has_annotation(const Attributes& where, std::string_view descriptor) const {
  const auto data = where.find("RuntimeVisibleAnnotations");
  if (!data) return false;
  try {
    Reader reader(*data);
    for (unsigned count = reader.u2(); count > 0; --count) {
      if (pool.utf8(reader.u2()) == descriptor) return true;
      skip_annotation_elements(reader);
    }
    return false;
  } catch (const MalformedClass&) {
    return false;  // Damaged annotations are an error only for reflection.
  }
}

std::vector<std::uint16_t> ClassFile::index_list(const Attributes& where, std::string_view name) {
  std::vector<std::uint16_t> indices;
  if (const auto data = where.find(name)) {
    Reader reader(*data);
    indices.resize(reader.u2());
    for (std::uint16_t& index : indices) index = reader.u2();
  }
  return indices;
}

std::vector<InnerClass> inner_classes(const ClassFile& file) {
  std::vector<InnerClass> entries;
  if (const auto data = file.attributes.find("InnerClasses")) {
    Reader reader(*data);
    entries.resize(reader.u2());
    for (InnerClass& entry : entries) entry = {reader.u2(), reader.u2(), reader.u2(), reader.u2()};
  }
  return entries;
}

std::vector<MemberInfo> record_components(const ClassFile& file) {
  std::vector<MemberInfo> components;
  if (const auto data = file.attributes.find("Record")) {
    Reader reader(*data);
    components.resize(reader.u2());
    for (MemberInfo& component : components) component = read_member(reader, file.pool, 0);
  }
  return components;
}

}  // namespace cojvm::vm

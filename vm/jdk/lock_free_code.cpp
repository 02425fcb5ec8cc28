#include "vm/jdk/lock_free_code.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "vm/classfile/bytecode.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {
namespace {

using Names = std::set<std::string, std::less<>>;

/// By name, since a class takes the handle before the field's class need be loaded. A mistake only costs time.
std::mutex noted_mutex;
std::map<std::string, Names, std::less<>> noted_fields_by_class;

enum class Call : std::uint8_t { other, update, fence, field_handle, element_handle };

bool is_unsafe(std::string_view class_name) {
  return class_name == "jdk/internal/misc/Unsafe" || class_name == "sun/misc/Unsafe";
}

Call kind_of_call(const ConstantPool& pool, std::uint16_t index) {
  if (pool.tag(index) != Tag::method) return Call::other;
  const MemberRef method = pool.member(index);
  const std::string_view owner = pool.class_name(method.owner);
  const std::string_view name = method.name;
  if (owner.starts_with("java/lang/invoke/MethodHandles")) {
    if (name == "arrayElementVarHandle") return Call::element_handle;
    return name.ends_with("VarHandle") ? Call::field_handle : Call::other;
  }
  if (owner != "java/lang/invoke/VarHandle" && !is_unsafe(owner)) return Call::other;
  if (name.starts_with("compareAnd") || name.starts_with("weakCompareAnd") || name.starts_with("getAnd")) {
    return Call::update;
  }
  if (name.ends_with("Fence")) return Call::fence;
  if (name.ends_with("FieldOffset")) return Call::field_handle;
  return name == "arrayBaseOffset" ? Call::element_handle : Call::other;
}

std::set<Call> kinds_of_calls(const ConstantPool& pool) {
  std::set<Call> kinds;
  for (std::uint16_t index = 1; index < pool.size(); ++index) {
    if (const Call kind = kind_of_call(pool, index); kind != Call::other) kinds.insert(kind);
  }
  return kinds;
}

/// What a method might pass when it takes handles.
struct Literals {
  std::vector<std::string_view> classes;
  std::vector<std::string_view> strings;
  bool takes_handles = false;
};

// The code has not been verified yet, and what is malformed will never run.
Literals literals_in(const ConstantPool& pool, const Code& code) try {
  Literals found;
  for (std::uint32_t bci = 0; bci < code.bytecode.size();) {
    const Instruction instruction = decode_instruction(code.bytecode, bci);
    const auto index = static_cast<std::uint16_t>(instruction.index);
    if (instruction.op == Op::ldc && pool.tag(index) == Tag::class_) found.classes.push_back(pool.class_name(index));
    if (instruction.op == Op::ldc && pool.tag(index) == Tag::string) found.strings.push_back(pool.text(index));
    if (within(instruction.op, Op::invokevirtual, Op::invokestatic)) {
      found.takes_handles |= kind_of_call(pool, index) >= Call::field_handle;
    }
    bci = instruction.next();
  }
  return found;
} catch (const MalformedClass&) {
  return {};
}

void note_handles(Class& klass, Literals literals) {
  literals.classes.push_back(klass.file->name);
  const std::lock_guard lock(noted_mutex);
  for (const std::string_view name : literals.classes) {
    if (name.starts_with('[')) {
      // The instructions for bytes serve booleans too.
      klass.lock_free.updated_elements.push_back(name == "[Z" ? BasicType::byte : basic_type_of(name.substr(1)));
    } else if (!literals.strings.empty()) {
      noted_fields_by_class[std::string(name)].insert(literals.strings.begin(), literals.strings.end());
    }
  }
}

bool is_noted(const Field& field) {
  const std::lock_guard lock(noted_mutex);
  const auto found = noted_fields_by_class.find(field.owner->file->name);
  return found != noted_fields_by_class.end() && found->second.contains(field.name);
}

std::string_view outermost_name(const Class& klass) { return klass.file->name.substr(0, klass.file->name.find('$')); }

}  // namespace

void study_lock_free_code(Class& klass) {
  if (!the_vm.is_distributed || is_unsafe(klass.name)) return;
  const std::set<Call> calls = kinds_of_calls(klass.pool());
  if (calls.empty()) return;
  LockFreeTraits& traits = klass.lock_free;
  traits.updates_atomically = calls.contains(Call::update);
  // ForkJoinPool, for one, would skip a signal on a stale slot while a worker parks on a stale index.
  traits.reads_without_order =
      traits.updates_atomically && (calls.contains(Call::fence) || calls.contains(Call::element_handle));
  for (const MemberInfo& method : klass.file->methods) {
    if (!method.code) continue;
    Literals literals = literals_in(klass.pool(), *method.code);
    // An initialiser may leave the call to a helper in another class.
    if (literals.takes_handles || (traits.updates_atomically && method.name == "<clinit>")) {
      note_handles(klass, std::move(literals));
    }
  }
}

bool is_coherent(const Class& from, const Field& field) {
  if (!the_vm.is_distributed || field.has(flag::kFinal)) return false;
  const bool is_own = outermost_name(from) == outermost_name(*field.owner);
  return (from.lock_free.reads_without_order && is_own) || is_noted(field);
}

bool is_coherent_element_load(const Class& from, BasicType type) {
  return from.lock_free.reads_without_order && type == BasicType::reference;
}

bool is_coherent_element_store(const Class& from, BasicType type) {
  return is_coherent_element_load(from, type) ||
         (from.lock_free.updates_atomically && std::ranges::count(from.lock_free.updated_elements, type) != 0);
}

Method& coherent_callee(const Class& from, Method& method) {
  const bool is_store = method.name.starts_with("put") && method.descriptor.starts_with("(Ljava/lang/Object;J");
  if (!from.lock_free.updates_atomically || !is_store || !is_unsafe(method.owner->name)) return method;
  for (const std::string_view mode : {"Opaque", "Volatile"}) {
    Method* twin = method.owner->declared_method(fmt::format("{}{}", method.name, mode), method.descriptor);
    if (twin != nullptr) return *twin;
  }
  return method;
}

std::vector<std::uint16_t> noted_fields(const Class& klass) {
  std::vector<std::uint16_t> indexes;
  for (const Field& field : klass.fields) {
    if (is_noted(field)) indexes.push_back(field.index);
  }
  return indexes;
}

void note_fields(const Class& klass, std::span<const std::uint16_t> indexes) {
  const std::lock_guard lock(noted_mutex);
  for (const std::uint16_t index : indexes) {
    noted_fields_by_class[std::string(klass.file->name)].emplace(klass.fields.at(index).name);
  }
}

}  // namespace cojvm::vm::jdk

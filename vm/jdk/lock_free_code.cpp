#include "vm/jdk/lock_free_code.hpp"

#include <algorithm>
#include <set>

#include "vm/classfile/bytecode.hpp"
#include "vm/jdk/known.hpp"
#include "vm/runtime/classes/coherence.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kConcurrentMap("java/util/concurrent/ConcurrentHashMap");
const KnownClass kUnsafe("jdk/internal/misc/Unsafe");
const KnownMethod kCompareAndSetLong(kUnsafe, "compareAndSetLong", "(Ljava/lang/Object;JJJ)Z");
const KnownMethod kWeakCompareAndSetLong(kUnsafe, "weakCompareAndSetLongRelease", "(Ljava/lang/Object;JJJ)Z");

const KnownClass kHandleFinder("jdk/internal/invoke/MhUtil", kSince25);
/// It shares the slots of an array by offsets that its outer class works out, so its own calls need not show that.
const KnownClass kWorkQueue("java/util/concurrent/ForkJoinPool$WorkQueue");

enum class Call : std::uint8_t { other, update, fence, field_handle, element_handle };

bool is_unsafe(std::string_view class_name) {
  return class_name == "jdk/internal/misc/Unsafe" || class_name == "sun/misc/Unsafe";
}

Call kind_of_call(const ConstantPool& pool, std::uint16_t index) {
  if (pool.tag(index) != Tag::method) return Call::other;
  const MemberRef method = pool.member(index);
  const std::string_view owner = pool.class_name(method.owner);
  const std::string_view name = method.name;
  if (owner.starts_with("java/lang/invoke/MethodHandles") || kHandleFinder.name() == owner) {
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
  for (const std::string_view name : literals.classes) {
    if (name.starts_with('[')) {
      // The instructions for bytes serve booleans too.
      klass.lock_free.updated_elements.push_back(name == "[Z" ? BasicType::byte : basic_type_of(name.substr(1)));
    } else if (!literals.strings.empty()) {
      note_fields(name, literals.strings);
    }
  }
}

}  // namespace

void study_lock_free_code(Class& klass) {
  if (!the_vm.is_distributed || is_unsafe(klass.name)) return;
  const std::set<Call> calls = kinds_of_calls(klass.pool());
  if (calls.empty()) return;
  LockFreeTraits& traits = klass.lock_free;
  traits.updates_atomically = calls.contains(Call::update);
  // ForkJoinPool, for one, would skip a signal on a stale slot while a worker parks on a stale index.
  traits.reads_without_order =
      traits.updates_atomically &&
      (calls.contains(Call::fence) || calls.contains(Call::element_handle) || kWorkQueue.is(klass));
  for (const MemberInfo& method : klass.file->methods) {
    if (!method.code) continue;
    Literals literals = literals_in(klass.pool(), *method.code);
    // An initialiser may leave the call to a helper in another class.
    if (literals.takes_handles || (traits.updates_atomically && method.name == "<clinit>")) {
      note_handles(klass, std::move(literals));
    }
  }
}

Method& coherent_callee(const Class& from, Method& method) {
  // The map stripes its size as a LongAdder does. Until then, each insertion takes the token of its table from all
  // readers.
  if (the_vm.is_distributed && kConcurrentMap.is(from) && kCompareAndSetLong.is(method)) return *kWeakCompareAndSetLong;
  const bool is_store = method.name.starts_with("put") && method.descriptor.starts_with("(Ljava/lang/Object;J");
  if (!from.lock_free.updates_atomically || !is_store || !is_unsafe(method.owner->name)) return method;
  for (const std::string_view mode : {"Opaque", "Volatile"}) {
    Method* twin = method.owner->declared_method(fmt::format("{}{}", method.name, mode), method.descriptor);
    if (twin != nullptr) return *twin;
  }
  return method;
}

}  // namespace cojvm::vm::jdk

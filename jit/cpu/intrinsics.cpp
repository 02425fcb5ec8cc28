// Methods of the JDK that compiled code does itself. Each function returns false to have the method called as usual.

#include <llvm/IR/InlineAsm.h>

#include "jit/cpu/method_translator.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "vm/jdk/mirrors.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {

using llvm::AtomicOrdering;
using llvm::Value;
using vm::BasicType;

namespace {

enum class UnsafeAction : std::uint8_t { get, put, compare_and_set, compare_and_exchange, get_and_add, get_and_set };

struct UnsafeAccess {
  UnsafeAction action;
  BasicType type;
  llvm::StringRef mode;
};

/// Reads a name such as "getIntVolatile", of a method that takes a base and an offset.
std::optional<UnsafeAccess> parse_unsafe_access(const vm::Method& method) {
  static constexpr std::array<std::pair<std::string_view, UnsafeAction>, 6> kActions{{
      {"getAndAdd", UnsafeAction::get_and_add},
      {"getAndSet", UnsafeAction::get_and_set},
      {"compareAndSet", UnsafeAction::compare_and_set},
      {"compareAndExchange", UnsafeAction::compare_and_exchange},
      {"get", UnsafeAction::get},
      {"put", UnsafeAction::put},
  }};
  static constexpr std::array<std::string_view, 9> kTypes{"Int",  "Long",  "Reference", "Boolean", "Byte",
                                                          "Char", "Short", "Float",     "Double"};
  constexpr std::size_t kTypesWithUpdates = 3;
  if (!method.descriptor.starts_with("(Ljava/lang/Object;J")) return std::nullopt;

  llvm::StringRef rest = method.name;
  const auto* action = std::ranges::find_if(kActions, [&](const auto& one) { return rest.consume_front(one.first); });
  const auto* type = std::ranges::find_if(kTypes, [&](std::string_view one) { return rest.consume_front(one); });
  if (action == kActions.end() || type == kTypes.end()) return std::nullopt;
  const std::size_t type_index = type - kTypes.begin();
  if (action->second > UnsafeAction::put && type_index >= kTypesWithUpdates) return std::nullopt;
  // The unaligned accessors have a variant that also takes a byte order.
  if (rest == "Unaligned" && method.descriptor.find("Z)") != std::string_view::npos) return std::nullopt;
  return UnsafeAccess{action->second, BasicType{"IJLZBCSFD"[type_index]}, rest};
}

vm::Class* class_constant(const Operand& mirror) {
  vm::Object* known = Emitter::constant_at(mirror.value);
  return known != nullptr && mirror.exact->name == "java/lang/Class" ? &vm::jdk::class_of_mirror(known) : nullptr;
}

}  // namespace

bool MethodTranslator::call_intrinsic(vm::Method& method, Arguments& arguments) {
  const auto is = [&](std::string_view owner, std::string_view name) {
    return method.name == name && method.owner->name == owner;
  };
  if (method.owner->name == "jdk/internal/misc/Unsafe") return unsafe_intrinsic(method, arguments);
  if (method.owner->name == "java/lang/Class") return class_intrinsic(method, arguments);

  if (is("java/lang/Object", "getClass")) {
    if (arguments[0].exact != nullptr) {
      push(object_constant(arguments[0].exact->mirror));
    } else {
      llvm::CallInst* mirror = ir_.call_native(runtime::mirror_of, {arguments[0].value});
      mirror->setDoesNotAccessMemory();
      push(Operand{.value = mirror, .non_null_since = mirror});
    }
  } else if (is("java/lang/Object", "hashCode") || is("java/lang/System", "identityHashCode")) {
    Value* mixed = ir_.CreateMul(ir_.to_bits(arguments[0].value), ir_.getInt64(vm::kIdentityHashFactor));
    push(ir_.CreateTrunc(ir_.CreateLShr(mixed, vm::kIdentityHashShift), ir_.getInt32Ty()));
  } else if (is("java/lang/Thread", "currentThread")) {
    push(ir_.load(ir_.getPtrTy(), ir_.at(thread_, offsetof(vm::JavaThread, thread_object)), ir_.alias_tag("current")));
  } else if (is("java/lang/System", "arraycopy")) {
    copy_array(method, arguments);
  } else if (is("java/lang/StringLatin1", "equals")) {
    check_not_null(arguments[0]);
    check_not_null(arguments[1]);
    llvm::CallInst* are_equal = ir_.call_native(runtime::equal_bytes, {arguments[0].value, arguments[1].value});
    are_equal->setOnlyReadsMemory();
    push(are_equal);
  } else if (is("java/lang/ref/Reference", "reachabilityFence")) {
    auto* type = llvm::FunctionType::get(ir_.getVoidTy(), {ir_.getPtrTy()}, false);
    ir_.CreateCall(llvm::InlineAsm::get(type, "", "r", /*hasSideEffects=*/true), {arguments[0].value});
  } else if (is("java/lang/invoke/MethodHandleImpl", "isCompileConstant")) {
    push(ir_.getInt32(llvm::isa<llvm::Constant>(arguments[0].value) ? 1 : 0));
  } else if (is("java/lang/invoke/MethodHandleImpl", "profileBoolean")) {
    push(arguments[0]);
  } else if (is("jdk/internal/util/Preconditions", "checkIndex") && may_assume(ExitReason::failed_check)) {
    assume(ir_.CreateIsNotNeg(arguments[1].value), ExitReason::failed_check);
    assume(ir_.CreateICmpULT(arguments[0].value, arguments[1].value), ExitReason::failed_check);
    push(arguments[0]);
  } else {
    return false;
  }
  return true;
}

bool MethodTranslator::class_intrinsic(vm::Method& method, Arguments& arguments) {
  vm::Class* klass = method.is_static() ? nullptr : class_constant(arguments[0]);
  if (klass == nullptr) return false;
  const auto push_truth = [&](bool truth) { push(ir_.getInt32(truth ? 1 : 0)); };
  if (method.name == "isInstance") {
    push(ir_.CreateZExt(is_instance(arguments[1], *klass, false), ir_.getInt32Ty()));
  } else if (method.name == "isAssignableFrom" && class_constant(arguments[1]) != nullptr) {
    push_truth(class_constant(arguments[1])->is_subtype_of(*klass));
  } else if (method.name == "isArray") {
    push_truth(klass->is_array());
  } else if (method.name == "isPrimitive") {
    push_truth(klass->is_primitive());
  } else if (method.name == "isInterface") {
    push_truth(klass->is_interface());
  } else {
    return false;
  }
  return true;
}

void MethodTranslator::copy_array(vm::Method& method, Arguments& arguments) {
  Value* is_done = ir_.call_native(runtime::try_copy_array, {arguments[0].value, arguments[1].value, arguments[2].value,
                                                             arguments[3].value, arguments[4].value});
  choose(ir_.CreateIsNotNull(is_done), [] {}, [&] { call_entry(ir_.address(&method), method, arguments); });
}

/// The opposite of vm::splits_slot, with the usual cases inline.
Value* MethodTranslator::fills_slots(const Operand& base, Value* offset, unsigned bytes) {
  if (!vm::the_vm.is_distributed) return ir_.getTrue();
  const ClassId byte_arrays = vm::primitive_array_class(BasicType::byte).id;
  Value* is_usual = ir_.CreateICmpEQ(class_id_of(base), ir_.getInt32(raw(byte_arrays)));
  if (bytes == heap::kSlotBytes) is_usual = ir_.CreateOr(is_usual, ir_.CreateIsNull(ir_.CreateAnd(offset, bytes - 1)));
  if (is_usual == ir_.getTrue()) return is_usual;

  llvm::BasicBlock* before = ir_.GetInsertBlock();
  llvm::BasicBlock* unusual = ir_.expect(is_usual);
  llvm::BasicBlock* after = ir_.GetInsertBlock();
  ir_.SetInsertPoint(unusual);
  llvm::CallInst* splits = ir_.call_native(runtime::splits_slot, {base.value, offset, ir_.getInt64(bytes)});
  splits->setOnlyReadsMemory();
  Value* answer = ir_.CreateIsNull(splits);
  ir_.CreateBr(after);
  ir_.SetInsertPoint(after);
  llvm::PHINode* fills = ir_.CreatePHI(ir_.getInt1Ty(), 2);
  fills->addIncoming(ir_.getTrue(), before);
  fills->addIncoming(answer, unusual);
  return fills;
}

bool MethodTranslator::unsafe_intrinsic(vm::Method& method, Arguments& arguments) {
  if (method.name == "loadFence" || method.name == "storeFence") {
    ir_.CreateFence(method.name == "loadFence" ? AtomicOrdering::Acquire : AtomicOrdering::Release);
    return true;
  }
  if (method.name == "allocateInstance") {
    vm::Class* klass = class_constant(arguments[1]);
    const bool is_plain = klass != nullptr && klass->file != nullptr && klass->initialized &&
                          klass != arguments[1].exact &&
                          (klass->flags & (vm::flag::kAbstract | vm::flag::kInterface)) == 0;
    if (is_plain) push(known_object(allocate(*klass, nullptr), *klass));
    return is_plain;
  }
  if (method.name == "allocateUninitializedArray") {
    const vm::Class* element = class_constant(arguments[1]);
    if (element == nullptr || !element->is_primitive() || element->type == BasicType::void_ ||
        !may_assume(ExitReason::failed_check)) {
      return false;
    }
    assume(ir_.CreateIsNotNeg(arguments[2].value), ExitReason::failed_check);
    vm::Class& klass = vm::primitive_array_class(element->type);
    push(known_object(allocate(klass, arguments[2].value), klass));
    return true;
  }
  const std::optional<UnsafeAccess> access = parse_unsafe_access(method);
  if (!access) return false;

  const BasicType type = access->type;
  const bool is_plain = access->action <= UnsafeAction::put && (access->mode.empty() || access->mode == "Unaligned");
  const Order order = is_plain ? Order::plain : access->mode == "Volatile" ? Order::sequential : Order::release;
  const llvm::Align alignment(access->mode == "Unaligned" ? 1 : vm::bytes_of(type));
  constexpr auto kSequential = AtomicOrdering::SequentiallyConsistent;
  const auto access_at = [&](Value* place) {
    const auto operand = [&](unsigned index) { return arguments[3 + index].value; };
    if (access->action == UnsafeAction::get) {
      Value* value = is_plain ? ir_.to_stack(ir_.CreateAlignedLoad(ir_.memory_type(type), place, alignment), type)
                              : load_ordered(place, type, order, nullptr);
      push(type == BasicType::boolean ? ir_.CreateZExt(ir_.CreateIsNotNull(value), ir_.getInt32Ty()) : value);
    } else if (access->action == UnsafeAction::put && is_plain) {
      ir_.CreateAlignedStore(ir_.to_memory(operand(0), type), place, alignment);
    } else if (access->action == UnsafeAction::put) {
      store_ordered(place, type, operand(0), order, nullptr);
    } else if (access->action >= UnsafeAction::get_and_add) {
      const auto update =
          access->action == UnsafeAction::get_and_add ? llvm::AtomicRMWInst::Add : llvm::AtomicRMWInst::Xchg;
      push(with_token(place, true, [&] { return ir_.CreateAtomicRMW(update, place, operand(0), {}, kSequential); }));
    } else {
      Value* outcome = with_token(place, true, [&] {
        return ir_.CreateAtomicCmpXchg(place, operand(0), operand(1), {}, kSequential, kSequential);
      });
      push(access->action == UnsafeAction::compare_and_set
               ? ir_.CreateZExt(ir_.CreateExtractValue(outcome, 1), ir_.getInt32Ty())
               : ir_.CreateExtractValue(outcome, 0));
    }
  };

  const Operand& base = arguments[1];
  Value* offset = arguments[2].value;
  const bool may_split = is_plain && access->action == UnsafeAction::put && type != BasicType::reference;
  choose(
      base.non_null_since != nullptr ? ir_.getTrue() : ir_.CreateIsNotNull(base.value),
      [&] {
        choose(
            may_split ? fills_slots(base, offset, vm::bytes_of(type)) : ir_.getTrue(),
            [&] { access_at(ir_.CreatePtrAdd(base.value, offset)); },
            [&] { call_entry(ir_.address(&method), method, arguments); });
      },
      [&] {
        // Without a base, the offset is an address in the first node's own memory.
        if (is_plain && vm::the_vm.is_first_node) return access_at(ir_.CreateIntToPtr(offset, ir_.getPtrTy()));
        call_entry(ir_.address(&method), method, arguments);
      });
  return true;
}

}  // namespace cojvm::jit

// Accesses by a base and an offset. The arguments are a receiver, those two, and then the operands.

#include "jit/cpu/method_translator.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {

using llvm::Value;
using vm::BasicType;
using Action = vm::RawAccess::Action;
using Mode = vm::RawAccess::Mode;

namespace {

constexpr unsigned kBase = 1, kOffset = 2, kFirstOperand = 3;

bool is_plain(const vm::RawAccess& access) { return access.mode == Mode::plain || access.mode == Mode::unaligned; }

/// The field at a constant offset of a constant, if it is one that is seldom set.
const vm::Field* seldom_set_field(const vm::Object* holder, const Value* offset) {
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(offset);
  if (holder == nullptr || known == nullptr) return nullptr;
  for (const vm::Class* klass = &vm::class_of(holder); klass != nullptr; klass = klass->super) {
    for (const vm::Field& field : klass->fields) {
      if (field.is_seldom_set && field.offset == known->getZExtValue()) return &field;
    }
  }
  return nullptr;
}

}  // namespace

void MethodTranslator::access_raw(vm::Method& method, Arguments& arguments) {
  const vm::RawAccess access = method.raw_access;
  const Operand& base = arguments[kBase];
  Value* offset = arguments[kOffset].value;
  const auto call_method = [&] { call_entry(ir_.address(&method), method, arguments); };
  const auto in_heap = [&] {
    const bool may_split = is_plain(access) && access.action == Action::put && access.type != BasicType::reference;
    choose(
        may_split ? fills_slots(base, offset, vm::bytes_of(access.type)) : ir_.getTrue(),
        [&] { access_place(access, ir_.CreatePtrAdd(base.value, offset), arguments); }, call_method);
  };
  // Without a base, the offset is an address in the first node's own memory.
  const auto outside_heap = [&] {
    if (!is_plain(access) || access.type == BasicType::reference) return call_method();
    Value* is_first_node = vm::the_vm.is_distributed
                               ? ir_.CreateIsNotNull(ir_.load(ir_.getInt8Ty(), ir_.address(&vm::the_vm.is_first_node),
                                                              ir_.alias_tag("node")))
                               : ir_.getTrue();
    choose(
        is_first_node, [&] { access_place(access, ir_.CreateIntToPtr(offset, ir_.getPtrTy()), arguments); },
        call_method);
  };
  choose(base.non_null_since != nullptr ? ir_.getTrue() : ir_.CreateIsNotNull(base.value), in_heap, outside_heap);
}

void MethodTranslator::access_place(const vm::RawAccess& access, Value* place, const Arguments& arguments) {
  constexpr auto kSequential = llvm::AtomicOrdering::SequentiallyConsistent;
  const BasicType type = access.type;
  const Order order = access.mode == Mode::sequential ? Order::sequential : Order::release;
  const llvm::Align alignment(access.mode == Mode::unaligned ? 1 : vm::bytes_of(type));
  const auto operand = [&](unsigned index) { return arguments[kFirstOperand + index].value; };
  const auto update = [&](llvm::AtomicRMWInst::BinOp operation) {
    return with_token(place, true, [&] { return ir_.CreateAtomicRMW(operation, place, operand(0), {}, kSequential); });
  };
  const auto exchange = [&] {
    return with_token(place, true, [&] {
      return ir_.CreateAtomicCmpXchg(place, operand(0), operand(1), {}, kSequential, kSequential);
    });
  };

  switch (access.action) {
    case Action::get: {
      Value* value = is_plain(access)
                         ? ir_.to_stack(ir_.CreateAlignedLoad(ir_.memory_type(type), place, alignment), type)
                         : load_ordered(place, type, order, nullptr);
      vm::Object* holder = type == BasicType::reference ? Emitter::constant_at(arguments[kBase].value) : nullptr;
      if (const vm::Field* field = seldom_set_field(holder, arguments[kOffset].value)) {
        return push(guess_unchanged(value, *holder, *field));
      }
      return push(type == BasicType::boolean ? ir_.CreateZExt(ir_.CreateIsNotNull(value), ir_.getInt32Ty()) : value);
    }
    case Action::put:
      if (!is_plain(access)) return store_ordered(place, type, operand(0), order, nullptr);
      ir_.CreateAlignedStore(ir_.to_memory(operand(0), type), place, alignment);
      return;
    case Action::get_and_add:
      return push(update(llvm::AtomicRMWInst::Add));
    case Action::get_and_set:
      return push(update(llvm::AtomicRMWInst::Xchg));
    case Action::compare_and_set:
      return push(ir_.CreateZExt(ir_.CreateExtractValue(exchange(), 1), ir_.getInt32Ty()));
    case Action::compare_and_exchange:
      return push(ir_.CreateExtractValue(exchange(), 0));
  }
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

}  // namespace cojvm::jit

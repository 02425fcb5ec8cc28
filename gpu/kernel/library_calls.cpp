// Methods of the class library that a kernel does in its own way: iterators, random numbers and copies of arrays.

#include "gpu/kernel/kernel_translator.hpp"
#include "vm/runtime/invoke.hpp"

namespace cojvm::gpu {

using jit::Operand;
using llvm::Value;
using vm::BasicType;
using Role = vm::LoopLibrary::Role;

namespace {

// The step and the mixing function of the SplitMix64 generator.
constexpr std::uint64_t kSeedStep = 0x9E37'79B9'7F4A'7C15;

Value* mix(jit::Emitter& ir, Value* bits) {
  bits = ir.CreateMul(ir.CreateXor(bits, ir.CreateLShr(bits, 30)), ir.getInt64(0xBF58'476D'1CE4'E5B9));
  bits = ir.CreateMul(ir.CreateXor(bits, ir.CreateLShr(bits, 27)), ir.getInt64(0x94D0'49BB'1331'11EB));
  return ir.CreateXor(bits, ir.CreateLShr(bits, 31));
}

}  // namespace

bool KernelTranslator::call_library(vm::Method& method, jit::Arguments& arguments) {
  if (is_through_handle(method)) return call_handle(arguments);
  if (!method.owner->is_jdk) return nest_.kind == Nest::Kind::blocks && call_block_thread(method, arguments);
  switch (loop_library->role_of(method)) {
    case Role::uniform_double:
      push(ir_.CreateFMul(ir_.CreateSIToFP(ir_.CreateLShr(mix(ir_, next_seed()), 11), ir_.getDoubleTy()),
                          llvm::ConstantFP::get(ir_.getDoubleTy(), 0x1p-53)));
      return true;
    case Role::thread_generator:
      push(object_constant(linked([&] { return vm::invoke(thread_, method, nullptr); }).object()));
      return true;
    case Role::next_seed:
      push(next_seed());
      return true;
    case Role::adds_to_total:
      return call_adder(method, arguments);
    case Role::none:
      break;
  }
  switch (method.intrinsic) {
    case vm::Intrinsic::raw_access:
      return call_raw_access(method, arguments);
    case vm::Intrinsic::copy_array:
      copy_array(arguments);
      return true;
    case vm::Intrinsic::class_of_object: {
      const vm::Class* klass = class_of(arguments[0]);
      if (klass != nullptr) push(object_constant(klass->mirror));
      return klass != nullptr;
    }
    case vm::Intrinsic::current_thread:
    case vm::Intrinsic::current_virtual_thread:
      refuse("asks for its thread", "read what it needs before the loop");
    default:
      return method.name == "clone" && method.owner->super == nullptr && !is_survey() && clone_array(arguments[0]);
  }
}

// Each iteration of the outermost loop has a sequence of its own, which starts at a random place.
Value* KernelTranslator::next_seed() {
  if (outline_.random_state == nullptr) {
    Value* seed = argument({.kind = Argument::Kind::seed, .type = BasicType::long_});
    jit::Emitter entry(outline_.function->getEntryBlock().getTerminator());
    outline_.random_state = entry.new_variable(entry.getInt64Ty());
    Value* distance = entry.CreateMul(outline_.function->getArg(kIndexParameters), entry.getInt64(kSeedStep));
    entry.CreateStore(mix(entry, entry.CreateAdd(seed, distance)), outline_.random_state);
  }
  Value* state = ir_.CreateAdd(ir_.CreateLoad(ir_.getInt64Ty(), outline_.random_state), ir_.getInt64(kSeedStep));
  ir_.CreateStore(state, outline_.random_state);
  return state;
}

// The iterator's position becomes an index of the loop.
void KernelTranslator::enter_iterator() {
  const std::uint16_t local = nest_.iterator->local;
  cursor_ = loop_library->cursor_of(locals_[local].object());
  if (!cursor_)
    refuse("walks a collection that is not held in an array", "copy it into an array or an ArrayList first");
  const std::uint32_t iterator = *outline_.argument_number(path_.slots[1 + local].value);
  specialize(iterator);
  const std::uint32_t offset = cursor_->position->offset;
  Value* first =
      argument({.kind = Argument::Kind::field, .type = BasicType::int_, .detail = offset, .holder = iterator});
  outline_.carried.push_back(
      {local, *outline_.argument_number(first), ir_.Insert(new llvm::FreezeInst(first)), nullptr, offset});
}

bool KernelTranslator::call_iterator(const vm::Method& method) {
  if (!cursor_ || top_->caller != nullptr || top_->bci >= nest_.iterator->body_bci || !method.owner->is_interface())
    return false;
  const auto follow = [&](const std::vector<vm::Field*>& fields) {
    Operand reached = local(nest_.iterator->local);
    for (vm::Field* field : fields) reached = load_field(reached, *field);
    return reached;
  };
  Value* position = outline_.carried.back().current;
  const Operand elements = follow(cursor_->to_elements);
  if (method.result_type == BasicType::boolean) {
    // The test for zero that follows is then a bound on the position.
    push(ir_.CreateSub(cursor_->to_size.empty() ? length_of(elements) : follow(cursor_->to_size).value, position));
    return true;
  }
  check(ir_.CreateICmpULT(position, length_of(elements)), jit::Failure::index_out_of_bounds, position,
        length_of(elements));
  push(load_element(elements, position, BasicType::reference));
  return true;
}

void KernelTranslator::copy_array(jit::Arguments& arguments) {
  Operand& from = arguments[0];
  Operand& to = arguments[2];
  Value* from_index = arguments[1].value;
  Value* to_index = arguments[3].value;
  Value* count = arguments[4].value;
  vm::Class* klass = class_of(from);
  if (klass == nullptr || klass != class_of(to) || !klass->is_array() || !klass->component->is_primitive()) {
    if (!is_survey()) refuse("copies an array of references, or of a type that is not known beforehand");
    klass = class_of(to);
    if (klass == nullptr || !klass->is_array()) return call_unknown(arguments, BasicType::void_);
    from = {unknown(ir_.getPtrTy())};
  }
  check_not_null(from);
  check_not_null(to);
  const auto wide = [&](Value* number) { return ir_.CreateZExt(number, ir_.getInt64Ty()); };
  const auto fits = [&](const Operand& array, Value* index) {
    return ir_.CreateICmpULE(ir_.CreateAdd(wide(index), wide(count)), wide(length_of(array)));
  };
  guard(ir_.CreateAnd(fits(from, from_index), fits(to, to_index)), [&] {
    if (plan_.reason_for_departures.empty())
      plan_.reason_for_departures =
          fmt::format("line {} copies an array after the iteration has changed its own input", line());
    is_survey() ? throw_exception({}) : depart(true);
  });

  const BasicType type = klass->component->type == BasicType::boolean ? BasicType::byte : klass->component->type;
  const auto is_new = [](const Operand& array) { return jit::as_call_of(array.value, jit::kAllocate) != nullptr; };
  const auto other_argument = [&](const Operand& a, const Operand& b) {
    return is_new(a) && (is_new(b) ? a.value != b.value : outline_.argument_number(b.value).has_value());
  };
  if (other_argument(from, to) || other_argument(to, from))
    return copy_elements(from, from_index, to, to_index, count, type, false);
  Arrivals done;
  guard(ir_.CreateOr(ir_.CreateICmpNE(from.value, to.value), ir_.CreateICmpSLE(to_index, from_index)), [&] {
    copy_elements(from, from_index, to, to_index, count, type, true);
    arrive(done);
  });
  copy_elements(from, from_index, to, to_index, count, type, false);
  arrive(done);
  merge(done);
}

// In the shape of a for loop, so that the analysis finds its bounds.
void KernelTranslator::copy_elements(const Operand& from, Value* from_index, const Operand& to, Value* to_index,
                                     Value* count, BasicType type, bool is_downward) {
  llvm::BasicBlock* before = ir_.GetInsertBlock();
  llvm::BasicBlock* header = ir_.new_block("copy");
  llvm::BasicBlock* body = ir_.new_block();
  llvm::BasicBlock* after = ir_.new_block();
  ir_.CreateBr(header);
  ir_.SetInsertPoint(header);
  llvm::PHINode* copied = ir_.CreatePHI(ir_.getInt32Ty(), 2);
  copied->addIncoming(ir_.getInt32(0), before);
  ir_.CreateCondBr(ir_.CreateICmpSLT(copied, count), body, after);
  ir_.SetInsertPoint(body);
  Value* offset = is_downward ? ir_.CreateSub(ir_.CreateSub(count, ir_.getInt32(1)), copied) : copied;
  const Operand element = load_element(from, ir_.CreateAdd(from_index, offset), type);
  store_element(to, ir_.CreateAdd(to_index, offset), type, element);
  copied->addIncoming(ir_.CreateAdd(copied, ir_.getInt32(1)), ir_.GetInsertBlock());
  ir_.CreateBr(header);
  ir_.SetInsertPoint(after);
}

bool KernelTranslator::clone_array(const Operand& array) {
  vm::Class* klass = class_of(array);
  if (klass == nullptr || !klass->is_array() || !klass->component->is_primitive()) return false;
  const Operand copy = known_object(allocate(*klass, length_of(array)), *klass);
  const BasicType type = klass->component->type == BasicType::boolean ? BasicType::byte : klass->component->type;
  copy_elements(array, ir_.getInt32(0), copy, ir_.getInt32(0), length_of(copy), type, false);
  push(copy);
  return true;
}

}  // namespace cojvm::gpu

// The library's atomic operations. An addition whose result nobody uses is a reduction, which the host adds atomically
// in the end. On a temporary object, any operation is plain code.

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "gpu/kernel/data_flow.hpp"
#include "gpu/kernel/kernel_translator.hpp"

namespace cojvm::gpu {

using jit::Operand;
using llvm::Value;
using vm::BasicType;
using Action = vm::RawAccess::Action;

void KernelTranslator::accumulate(const Accumulator& wanted, Value* amount) {
  const std::size_t number = std::ranges::find_if(kernel_.accumulators,
                                                  [&](const Accumulator& one) {
                                                    return one.home == wanted.home && one.place == wanted.place;
                                                  }) -
                             kernel_.accumulators.begin();
  Value* variable = number < kernel_.accumulators.size() ? outline_.accumulations[number].variable
                                                         : outline_.add_accumulator(kernel_, wanted);
  Value* total = ir_.CreateLoad(amount->getType(), variable);
  ir_.CreateStore(amount->getType()->isIntegerTy() ? ir_.CreateAdd(total, amount) : ir_.CreateFAdd(total, amount),
                  variable);
}

Value* KernelTranslator::old_value(llvm::Type* type, bool may_be_ticket) {
  llvm::CallInst* call =
      ir_.call_named(fmt::format("cojvm.old.i{}", type->getIntegerBitWidth()), type, {}, llvm::MemoryEffects::none());
  old_values_.push_back({call, may_be_ticket ? std::optional(site()) : std::nullopt, line()});
  return call;
}

void KernelTranslator::settle_old_values() {
  if (outline_.end == nullptr || old_values_.empty()) return;
  const llvm::DominatorTree dominators(*outline_.function);
  const llvm::LoopInfo loops(dominators);
  for (const auto& [call, ticket, line] : old_values_) {
    if (is_unused(*call)) {
      call->replaceAllUsesWith(llvm::Constant::getNullValue(call->getType()));
      call->eraseFromParent();
      continue;
    }
    if (!ticket || plan_.ticket || loops.getLoopFor(call->getParent()) != nullptr) {
      throw jit::Refusal{fmt::format(
          "line {} uses the result of an atomic update, which depends on the order: derive the number from the index",
          line)};
    }
    plan_.ticket = ticket;
    plan_.retry();
  }
}

Value* KernelTranslator::take_ticket(const Place& counter, Value* amount) {
  Value* array = argument({.kind = Argument::Kind::given, .type = BasicType::reference, .detail = 0});
  Value* is_counting = argument({.kind = Argument::Kind::given, .type = BasicType::int_, .detail = 1});
  kernel_.tickets = {counter, *outline_.argument_number(array), *outline_.argument_number(is_counting)};
  Value* index = ir_.CreateTrunc(outline_.function->getArg(kIndexParameters), ir_.getInt32Ty());
  guard(ir_.CreateIsNull(is_counting), [&] {
    store_element({array}, index, counter.type, {amount});
    outline_.repetitions.push_back(ir_.GetInsertBlock());
    outline_.failures.push_back(ir_.GetInsertBlock());
    give_result(0, ir_.getInt32(0), ir_.getInt32(0));
  });
  return load_element({array}, index, counter.type).value;
}

// The arguments are a receiver, a base and an offset, and then the operands.
bool KernelTranslator::call_raw_access(const vm::Method& method, jit::Arguments& arguments) {
  const vm::RawAccess access = method.raw_access;
  const Operand& base = arguments[1];
  const auto* offset = llvm::dyn_cast<llvm::ConstantInt>(arguments[2].value);
  const std::optional<std::uint32_t> shared = outline_.argument_number(base.value);
  if (access.action == Action::get_and_add &&
      (is_survey() || (shared && offset != nullptr && nest_.kind != Nest::Kind::blocks))) {
    Value* amount = arguments[3].value;
    const Place place{
        shared.value_or(0), is_survey() ? 0 : static_cast<std::uint32_t>(offset->getZExtValue()), {}, access.type};
    if (plan_.ticket == site()) {
      push(take_ticket(place, amount));
      return true;
    }
    is_survey()
        ? call_unknown(arguments, BasicType::void_)
        : accumulate({.home = Accumulator::Home::atomic_place, .reduction = {.type = access.type}, .place = place},
                     amount);
    push(old_value(amount->getType(), !is_survey()));
    return true;
  }
  if (shared && access.action != Action::get) {
    refuse("changes an object that all iterations share", "make one in each iteration, or only add to it");
  }

  // The class whose code makes the access declares the field.
  vm::Field* field = nullptr;
  for (const Activation* caller = top_; caller != nullptr && field == nullptr && offset != nullptr;
       caller = caller->caller) {
    for (vm::Field& own : caller->method.owner->fields) {
      if (caller->method.owner->is_jdk && own.has(vm::flag::kVolatile) && !own.is_static() &&
          offset->equalsInt(own.offset) && own.type == access.type)
        field = &own;
    }
  }
  if (is_survey() || field == nullptr || access.type == BasicType::reference) return false;
  if (access.action == Action::put) {
    store_field(base, *field, arguments[3].value);
    return true;
  }
  if (access.action != Action::compare_and_set) return false;
  Value* old = load_field(base, *field).value;
  Value* is_expected = ir_.CreateICmpEQ(old, arguments[3].value);
  store_field(base, *field, ir_.CreateSelect(is_expected, arguments[4].value, old));
  push(ir_.CreateZExt(is_expected, ir_.getInt32Ty()));
  return true;
}

bool KernelTranslator::call_adder(vm::Method& method, jit::Arguments& arguments) {
  const std::optional<std::uint32_t> adder = outline_.argument_number(arguments[0].value);
  Value* amount = arguments[1].value;
  if (is_survey()) {
    call_unknown(arguments, BasicType::void_);
  } else if (adder && nest_.kind != Nest::Kind::blocks) {
    accumulate({.home = Accumulator::Home::adder,
                .reduction = {.type = amount->getType()->isIntegerTy() ? BasicType::long_ : BasicType::double_},
                .place = {*adder},
                .adder = &method,
                .is_marked = true},
               amount);
  } else {
    refuse("adds to an adder that is not the same in all iterations");
  }
  return true;
}

// The arguments are the handle, an array, an index, the amount and an appendix.
bool KernelTranslator::call_handle(jit::Arguments& arguments) {
  const vm::MemberRef call = top_->method.owner->pool().member(top_->instruction().index);
  const vm::Signature signature(call.descriptor);
  const bool is_read =
      call.name == "get" || call.name == "getVolatile" || call.name == "getAcquire" || call.name == "getOpaque";
  if (is_survey() && (is_read || call.name.starts_with("invoke"))) return false;
  const bool has_shape =
      signature.parameters.size() == 3 && signature.parameters[1] == "I" &&
      (signature.parameters[0] == "[I"
           ? signature.parameters[2] == "I"
           : signature.parameters[0] == "[J" && (signature.parameters[2] == "I" || signature.parameters[2] == "J")) &&
      (signature.result == "V" || signature.result == signature.parameters[0].substr(1));
  if (is_survey() && !(has_shape && call.name.starts_with("getAndAdd"))) {
    if (arguments.size() < 2 || !outline_.argument_number(arguments[1].value) || signature.parameters.empty() ||
        signature.parameters[0][0] == '[')
      return false;
    refuse("changes an object that all iterations share", "make one in each iteration, or only add to it");
  }
  if (!has_shape) return false;
  const BasicType type = vm::basic_type_of(signature.parameters[0].substr(1));
  if (is_survey()) {
    call_unknown(arguments, BasicType::void_);
  } else {
    const vm::Class* handle = class_of(arguments[0]);
    Operand& array = arguments[1];
    Value* index = arguments[2].value;
    if (handle == nullptr || !loop_library->adds_to_element(*handle, call.name) ||
        !outline_.argument_number(array.value) || nest_.kind == Nest::Kind::blocks)
      return false;
    check_not_null(array);
    check(ir_.CreateICmpULT(index, length_of(array)), jit::Failure::index_out_of_bounds, index, length_of(array));
    Value* old = load_element(array, index, type).value;
    store_element(array, index, type, {ir_.CreateAdd(old, ir_.CreateSExt(arguments[3].value, old->getType()))});
    for (Access& half : std::span(kernel_.accesses).last(2)) half.is_atomic = true;
  }
  if (signature.result != "V") push(old_value(ir_.stack_type(type), false));
  return true;
}

}  // namespace cojvm::gpu

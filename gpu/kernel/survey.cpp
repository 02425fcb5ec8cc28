// A survey translates a loop that is to run as ordinary code, only to find its bounds, its reductions and what its
// iterations share. So it may skip a call, whose result is then unknown.
//
// It follows the program's own code, and the library's where that is given an object which exists before the loop and
// can change. A sample of each such reference tells which method a call selects.

#include <llvm/Analysis/ValueTracking.h>

#include "gpu/kernel/kernel_translator.hpp"

namespace cojvm::gpu {

using jit::Operand;
using llvm::Value;
using vm::BasicType;

// To the analysis, it is data that differs from one iteration to the next.
Value* KernelTranslator::unknown(llvm::Type* type) {
  Value* source = ir_.call_named("cojvm.unknown", ir_.getPtrTy(), {outline_.function->getArg(kIndexParameters)},
                                 llvm::MemoryEffects::inaccessibleMemOnly());
  return ir_.load(type, source, ir_.alias_tag("unknown"));
}

void KernelTranslator::call_unknown(const jit::Arguments& arguments, BasicType result) {
  for (const Operand& argument : arguments) {
    if (argument.value->getType()->isPointerTy()) continue;
    ir_.call_named("cojvm.use", ir_.getVoidTy(), {ir_.to_bits(argument.value)},
                   llvm::MemoryEffects::inaccessibleMemOnly());
  }
  reach_handlers();
  if (result != BasicType::void_) push(unknown(ir_.stack_type(result)));
}

void KernelTranslator::reach_handlers() {
  if (!catcher().empty()) refuse(catcher(), "catch inside the loop");
  for (Activation* activation = top_; activation != nullptr; activation = activation->caller) {
    for (const vm::ExceptionHandler& handler : activation->flow.handlers_at(activation->bci)) {
      if (activation->caller == nullptr && !nest_.loop.contains(handler.handler)) continue;
      guard(ir_.CreateIsNull(unknown(ir_.getInt32Ty())), [&] {
        top_ = activation;
        path_.slots.resize(activation->stack_base());
        push(unknown(ir_.getPtrTy()));
        jump(handler.handler);
      });
    }
  }
}

void KernelTranslator::note_sample(Value* reference, vm::Object* object) {
  if (is_survey() && object != nullptr && !loop_library->is_immutable(vm::class_of(object)))
    samples_[reference] = object;
}

vm::Object* KernelTranslator::sample_of(Value* reference) const {
  if (samples_.empty() || !reference->getType()->isPointerTy()) return nullptr;
  llvm::SmallVector<const Value*> sources;
  llvm::getUnderlyingObjects(reference, sources);
  const auto* known = llvm::find_if(sources, [&](const Value* source) { return samples_.contains(source); });
  return known != sources.end() ? samples_.at(*known) : nullptr;
}

bool KernelTranslator::is_worth_surveying(const vm::Method& method, const jit::Arguments& arguments) const {
  constexpr std::size_t kGetterBytes = 16;
  if (!method.owner->is_jdk || method.is_pure) return true;
  // As in `i < text.length()`, or `ThreadLocalRandom.current().nextInt()`.
  if (!method.is_static() && outline_.argument_number(arguments[0].value) &&
      method.code->bytecode.size() <= kGetterBytes)
    return true;
  return llvm::any_of(arguments, [&](const Operand& one) { return sample_of(one.value) != nullptr; });
}

void KernelTranslator::survey_virtual_call(vm::Method& resolved, jit::Arguments& arguments) {
  vm::Class* klass = class_of(arguments[0]);
  if (const vm::Object* sample = sample_of(arguments[0].value); klass == nullptr && sample != nullptr)
    klass = &vm::class_of(sample);
  vm::Method* selected =
      klass != nullptr && klass->is_subtype_of(*resolved.owner) ? vm::find_selected_method(*klass, resolved) : nullptr;
  call_exact(selected != nullptr ? *selected : resolved, arguments);
}

// Whoever gets a lambda may call it, so its body counts here.
void KernelTranslator::survey_dynamic_call(jit::Arguments& arguments) {
  const vm::Class& owner = *top_->method.owner;
  const vm::Instruction& instruction = top_->instruction();
  const std::vector<std::uint16_t>& constants =
      owner.file->bootstrap_methods.at(owner.pool().member(instruction.index).owner).arguments;
  static const std::map<std::uint8_t, vm::Op> kCalls{{5, vm::Op::invokevirtual},
                                                     {6, vm::Op::invokestatic},
                                                     {7, vm::Op::invokespecial},
                                                     {9, vm::Op::invokeinterface}};  // JVMS 5.4.3.5.
  const bool has_handle = constants.size() >= 3 && owner.pool().tag(constants[1]) == vm::Tag::method_handle;
  if (has_handle && kCalls.contains(owner.pool().handle(constants[1]).kind)) {
    const vm::HandleRef body = owner.pool().handle(constants[1]);
    const vm::CallSite site = linked([&] {
      return vm::link_call(thread_, top_->method,
                           {kCalls.at(body.kind), instruction.bci, instruction.length, body.member});
    });
    const llvm::SmallVector<BasicType, 8> types = jit::argument_types(*site.method);
    const std::size_t depth = path_.slots.size();
    Arrivals done;
    guard(ir_.CreateIsNull(unknown(ir_.getInt32Ty())), [&] {
      jit::Arguments all;
      for (const BasicType type : types) {
        const bool is_captured =
            all.size() < arguments.size() && arguments[all.size()].value->getType() == ir_.stack_type(type);
        all.push_back(is_captured ? arguments[all.size()] : Operand{unknown(ir_.stack_type(type))});
      }
      site.is_virtual ? call_selected(*site.method, all) : call_exact(*site.method, all);
      path_.slots.resize(depth);
      arrive(done);
    });
    arrive(done);
    merge(done);
  }
  call_unknown(arguments, type_of_call());
}

}  // namespace cojvm::gpu

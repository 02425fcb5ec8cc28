#include "gpu/kernel/initializers.hpp"

#include <algorithm>
#include <set>

#include "vm/classfile/bytecode.hpp"
#include "vm/runtime/classes/linker.hpp"

namespace cojvm::gpu {
namespace {

using vm::Op;

class Inspection {
 public:
  Inspection(vm::JavaThread& thread, vm::Class& klass) : thread_(thread), klass_(klass) {}

  bool keeps_to_itself(vm::Method& method) {
    if (!seen_.insert(&method).second) return true;
    if (method.code == nullptr || method.has(vm::flag::kSynchronized)) return false;
    bool follows_number = false;
    for (std::uint32_t bci = 0; bci < method.code->bytecode.size();) {
      const vm::Instruction instruction = vm::decode_instruction(method.code->bytecode, bci);
      const Op op = instruction.op;
      const bool divides = op == Op::idiv || op == Op::ldiv || op == Op::irem || op == Op::lrem;
      if ((divides && !follows_number) || !keeps_to_itself(method, instruction)) return false;
      follows_number = within(op, Op::iconst_1, Op::ldc2_w);
      bci = instruction.next();
    }
    return true;
  }

 private:
  bool is_ready_enum(vm::Class& klass) const { return klass.is_enum && vm::is_initialized_anywhere(thread_, klass); }

  bool keeps_to_itself(vm::Method& method, const vm::Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::getstatic || op == Op::putstatic) {
      const vm::Field& field = vm::link_field(thread_, method, instruction);
      return field.owner == &klass_ || (field.has(vm::flag::kEnum) && is_ready_enum(*field.owner));
    }
    if (op == Op::invokestatic || op == Op::invokevirtual) {
      vm::Method& callee = *vm::link_call(thread_, method, instruction).method;
      if (callee.owner == &klass_) return callee.is_static() && keeps_to_itself(callee);
      if (callee.is_pure) return true;
      return callee.name == "values" && callee.descriptor.starts_with("()[") && is_ready_enum(*callee.owner);
    }
    return op < Op::getstatic || op == Op::newarray || op == Op::anewarray || op == Op::multianewarray ||
           op == Op::arraylength;
  }

  vm::JavaThread& thread_;
  vm::Class& klass_;
  std::set<const vm::Method*> seen_;
};

}  // namespace

bool may_initialize_early(vm::JavaThread& thread, vm::Class& klass) {
  if (klass.initialized) return true;
  vm::Method* initializer = klass.declared_method("<clinit>", "()V");
  return (initializer == nullptr || Inspection(thread, klass).keeps_to_itself(*initializer)) &&
         (klass.super == nullptr || may_initialize_early(thread, *klass.super)) &&
         std::ranges::all_of(klass.interfaces,
                             [&](vm::Class* one) { return one->is_jdk || may_initialize_early(thread, *one); });
}

}  // namespace cojvm::gpu

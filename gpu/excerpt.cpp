#include "gpu/excerpt.hpp"

#include "gpu/made_methods.hpp"
#include "vm/classfile/spec_names.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

using vm::BasicType;
using vm::Op;

class Excerpt : public MadeMethod {
 public:
  Excerpt(vm::Method& original, jit::LoopRange loop, const std::vector<std::uint16_t>& results)
      : flow_(*original.code), loop_(loop) {
    const vm::Code& code = *original.code;
    const std::vector<BasicType> types = flow_.local_types_at(loop.header);
    const unsigned count_local = code.max_locals;
    constexpr std::uint32_t kMaxLoopBytes = 32'000;
    if (loop.end - loop.header > kMaxLoopBytes || loop.end > 2 * kMaxLoopBytes || count_local > kMaxLoopBytes) {
      throw jit::Refusal{"its method is too long: move the loop's body into a method of its own"};
    }

    bytecode_.resize(loop.header, raw(Op::nop));
    bytecode_.insert(bytecode_.end(), &code.bytecode[loop.header], code.bytecode.data() + loop.end);
    emit_wide(Op::iinc, count_local);
    emit_short(-1);
    emit_wide(Op::iload, count_local);
    bytecode_.push_back(raw(Op::ifgt));
    emit_short(static_cast<int>(loop.header) - static_cast<int>(bytecode_.size() - 1));
    redirect_branches(bytecode_.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::size_t kind = std::string_view("IJFD").find(raw(types[results[i]]));
      emit_wide(Op::aload, count_local + 2 + i);
      emit_wide(Op::iload, count_local + 1);
      emit_wide(Op(raw(Op::iload) + kind), results[i]);
      bytecode_.push_back(raw(Op::iastore) + kind);
    }
    bytecode_.push_back(raw(Op::return_));

    const std::string reference = fmt::format("L{};", vm::spec::kObject);
    for (std::size_t local = 0; local < types.size(); local += std::max(vm::slots_of(types[local]), 1U)) {
      descriptor_ += types[local] == BasicType::reference
                         ? reference
                         : std::string{types[local] == BasicType::void_ ? 'I' : raw(types[local])};
    }
    descriptor_ += "II";
    for (std::size_t i = 0; i < results.size(); ++i) descriptor_ += reference;
    descriptor_ += ")V";
    describe(original, count_local + 2 + results.size());
  }

 private:
  void emit_short(int value) {
    bytecode_.insert(bytecode_.end(), {static_cast<std::uint8_t>(value >> 8), static_cast<std::uint8_t>(value)});
  }

  void emit_wide(Op op, std::size_t local) {
    bytecode_.insert(bytecode_.end(), {raw(Op::wide), raw(op)});
    emit_short(static_cast<int>(local));
  }

  /// What goes back to the header now goes to the count, at the loop's end, and what leaves the loop goes to `exit`.
  void redirect_branches(std::uint32_t exit) {
    for (std::uint32_t bci = loop_.header; bci < loop_.end; bci = flow_.at(bci).next()) {
      const vm::Instruction& branch = flow_.at(bci);
      if (within(branch.op, Op::ireturn, Op::return_))
        throw jit::Refusal{"it may return from inside the loop: move that test before it"};
      const auto redirect = [&](std::uint32_t at, unsigned bytes) {
        std::int32_t offset = static_cast<std::int8_t>(bytecode_[at]);
        for (unsigned i = 1; i < bytes; ++i) offset = offset * 256 + bytecode_[at + i];
        const std::uint32_t target = bci + offset;
        if (target != loop_.header && loop_.contains(target)) return;
        const std::uint32_t distance = (target == loop_.header ? loop_.end : exit) - bci;
        for (unsigned i = 0; i < bytes; ++i) bytecode_[at + i] = distance >> 8 * (bytes - 1 - i);
      };
      if (vm::is_conditional_branch(branch.op) || branch.op == Op::goto_) redirect(bci + 1, branch.length - 1);
      if (branch.op != Op::tableswitch && branch.op != Op::lookupswitch) continue;
      const std::uint32_t table = (bci + 4) / 4 * 4;
      redirect(table, 4);
      for (std::uint32_t at = table + 12; at < branch.next(); at += branch.op == Op::tableswitch ? 4 : 8)
        redirect(at, 4);
    }
  }

  void describe(const vm::Method& original, std::size_t locals) {
    constexpr std::uint16_t kStackForResults = 4;
    vm::Code& code = info_.code.emplace(std::max(original.code->max_stack, kStackForResults), locals, bytecode_);
    std::ranges::copy_if(original.code->handlers, std::back_inserter(code.handlers),
                         [&](const vm::ExceptionHandler& one) { return loop_.contains(one.handler); });
    std::ranges::copy_if(original.code->attributes.all, std::back_inserter(code.attributes.all),
                         [](const vm::Attribute& one) { return one.name == "LineNumberTable"; });
    static_cast<vm::Member&>(method) = {
        original.owner, original.name, descriptor_, vm::flag::kStatic | vm::flag::kPrivate, original.index, &info_};
    method.code = &code;
    method.argument_slots = method.max_locals = code.max_locals;
    method.max_stack = code.max_stack;
    method.entry = vm::the_vm.bytecode_entry;
  }

  const jit::ControlFlow flow_;
  const jit::LoopRange loop_;
  base::Bytes bytecode_;
  std::string descriptor_ = "(";
  vm::MemberInfo info_;
};

auto& excerpts = *new MadeMethods<std::tuple<const vm::Method*, std::uint32_t, std::vector<std::uint16_t>>, Excerpt>;

}  // namespace

vm::Method& excerpt_of(vm::Method& method, jit::LoopRange loop, const std::vector<std::uint16_t>& results) {
  return excerpts.get({&method, loop.header, results}, method, loop, results);
}

}  // namespace cojvm::gpu

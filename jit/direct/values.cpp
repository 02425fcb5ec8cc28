// Getting values to where instructions need them.

#include "jit/direct/writer.hpp"

namespace cojvm::jit::direct {

using llvm::Value;
using Kind = Location::Kind;

namespace {

bool is_small(std::uint64_t bits) { return asmjit::Support::isInt32(static_cast<std::int64_t>(bits)); }

std::uint64_t bits_of(const llvm::Constant& constant) {
  bytes_of(constant.getType());
  if (const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(&constant)) return integer->getZExtValue();
  if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(&constant))
    return real->getValue().bitcastToAPInt().getZExtValue();
  if (llvm::isa<llvm::ConstantPointerNull, llvm::UndefValue>(constant)) return 0;
  const auto* cast = llvm::dyn_cast<llvm::ConstantExpr>(&constant);
  if (cast == nullptr || cast->getOpcode() != llvm::Instruction::IntToPtr) throw Refusal{"has a computed constant"};
  return bits_of(*cast->getOperand(0));
}

}  // namespace

Location Writer::where(Value* value) {
  value = root_of(value);
  if (llvm::isa<llvm::GlobalValue>(value) || (llvm::isa<llvm::GEPOperator>(value) && llvm::isa<llvm::Constant>(value)))
    return place_of_symbol(value);
  if (const auto* constant = llvm::dyn_cast<llvm::Constant>(value)) return {Kind::constant, bits_of(*constant)};
  if (llvm::isa<llvm::AllocaInst>(value)) return {Kind::frame_address, variables_.lookup(value)};
  return homes_.of(value);
}

Location Writer::place_of_symbol(Value* address) {
  const auto [entry, is_new] = link_numbers_.try_emplace(address, links_.size());
  if (!is_new) return {Kind::link, entry->second};
  llvm::APInt offset(64, 0);
  const Value* symbol = address->stripAndAccumulateConstantOffsets(function_.getDataLayout(), offset, true);
  const std::optional<Link> link = llvm::isa<llvm::GlobalValue>(symbol) ? Link::named(symbol->getName()) : std::nullopt;
  if (link) return place_of(*link, offset.getSExtValue());
  link_numbers_.erase(entry);
  return {Kind::constant, bits_of(*llvm::cast<llvm::Constant>(symbol)) + offset.getSExtValue()};
}

Location Writer::place_of(Link link, std::int64_t offset) {
  links_.emplace_back(link, offset);
  return {Kind::link, links_.size() - 1};
}

void Writer::move(Location to, Location from) {
  if (to == from || to.kind == Kind::nowhere) return;
  if (to.kind == Kind::integer_register) {
    const x86::Gpq target = to.integer_register();
    switch (from.kind) {
      case Kind::integer_register:
        as_.mov(target, from.integer_register());
        return;
      case Kind::real_register:
        as_.movq(target, from.real_register());
        return;
      case Kind::slot:
        as_.mov(target, from.memory(8));
        return;
      case Kind::frame_address:
        as_.lea(target, from.memory(0));
        return;
      case Kind::link:
        as_.movabs(target, links_[from.number].second);
        result_.fixups.emplace_back(as_.offset() - sizeof(std::uint64_t), links_[from.number].first);
        return;
      default:
        COJVM_CHECK(from.kind == Kind::constant, "a value of {} has no home", function_.getName().str());
        as_.mov(sized(target, from.number >> 32 == 0 ? 4 : 8), from.number);
        return;
    }
  }
  if (to.kind == Kind::slot && from.kind == Kind::constant && is_small(from.number)) {
    as_.mov(to.memory(8), from.number);
  } else if (to.kind == Kind::real_register && from == Location{Kind::constant, 0}) {
    as_.xorps(to.real_register(), to.real_register());
  } else if (!from.is_writable() || (to.kind == Kind::slot && from.kind == Kind::slot)) {
    const Location between = from.kind == Kind::slot ? Location::of(kSecondRealScratch) : Location::of(x86::rax);
    move(between, from);
    move(to, between);
  } else if (to.kind == Kind::slot) {
    from.kind == Kind::real_register ? as_.movsd(to.memory(8), from.real_register())
                                     : as_.mov(to.memory(8), from.integer_register());
  } else if (from.kind == Kind::real_register) {
    as_.movaps(to.real_register(), from.real_register());
  } else {
    from.kind == Kind::slot ? as_.movsd(to.real_register(), from.memory(8))
                            : as_.movq(to.real_register(), from.integer_register());
  }
}

// rax breaks cycles. Constants come last, when it is free again.
void Writer::move_all(Moves moves) {
  llvm::erase_if(moves, [](const Move& one) { return one.to == one.from || one.to.kind == Kind::nowhere; });
  Moves constants;
  llvm::copy_if(moves, std::back_inserter(constants), [](const Move& one) { return !one.from.is_writable(); });
  llvm::erase_if(moves, [](const Move& one) { return !one.from.is_writable(); });
  while (!moves.empty()) {
    auto* ready = llvm::find_if(moves, [&](const Move& one) {
      return llvm::none_of(moves, [&](const Move& other) { return other.from == one.to; });
    });
    if (ready == moves.end()) {
      ready = moves.begin();
      move(Location::of(x86::rax), ready->to);
      for (Move& other : moves) {
        if (other.from == ready->to) other.from = Location::of(x86::rax);
      }
    }
    move(ready->to, ready->from);
    moves.erase(ready);
  }
  for (const Move& one : constants) move(one.to, one.from);
}

x86::Gpq Writer::in_register(Value* value, const x86::Gpq& scratch) {
  const Location place = where(value);
  if (place.kind == Kind::integer_register) return place.integer_register();
  move(Location::of(scratch), place);
  return scratch;
}

x86::Xmm Writer::in_register(Value* value, const x86::Xmm& scratch) {
  const Location place = where(value);
  if (place.kind == Kind::real_register) return place.real_register();
  move(Location::of(scratch), place);
  return scratch;
}

asmjit::Operand Writer::source(Value* value, unsigned bytes, const x86::Gpq& scratch) {
  const Location place = where(value);
  if (place.kind == Kind::slot) return place.memory(bytes);
  if (place.kind == Kind::constant && (bytes < 8 || is_small(place.number)))
    return asmjit::Imm(llvm::SignExtend64(place.number, 8 * bytes));
  return sized(in_register(value, scratch), bytes);
}

asmjit::Operand Writer::source(Value* value, const x86::Xmm& scratch) {
  const Location place = where(value);
  if (place.kind == Kind::slot) return place.memory(0);
  return in_register(value, scratch);
}

x86::Mem Writer::memory_at(const Address& address, unsigned bytes) {
  const Location base = where(address.base);
  x86::Mem memory =
      base.kind == Kind::frame_address ? base.memory(bytes) : x86::ptr(in_register(address.base, x86::rcx), 0, bytes);
  memory.addOffsetLo32(address.offset);
  if (address.index != nullptr) memory.setIndex(in_register(address.index, x86::rdx), address.shift);
  return memory;
}

x86::Gpq Writer::integer_target(const Value& result) const {
  const Location home = homes_.of(&result);
  return home.kind == Kind::integer_register ? home.integer_register() : x86::rax;
}

x86::Xmm Writer::real_target(const Value& result) const {
  const Location home = homes_.of(&result);
  return home.kind == Kind::real_register ? home.real_register() : kRealScratch;
}

}  // namespace cojvm::jit::direct

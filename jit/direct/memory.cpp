// Accesses to memory. Each is one instruction, in its place, so all of them may race.

#include "jit/direct/writer.hpp"

namespace cojvm::jit::direct {

using namespace x86::Inst;

void Writer::load(llvm::LoadInst& load) {
  const unsigned bytes = bytes_of(load.getType());
  const x86::Mem place = memory_at(address_of(load.getPointerOperand()), bytes);
  if (load.getType()->isFloatingPointTy()) {
    as_.emit(bytes == 8 ? kIdMovsd : kIdMovss, real_target(load), place);
    return define(load, real_target(load));
  }
  const x86::Gpq target = integer_target(load);
  as_.emit(bytes >= 4 ? kIdMov : kIdMovzx, sized(target, std::max(bytes, 4U)), place);
  define(load, target);
}

void Writer::store(llvm::StoreInst& store) {
  llvm::Value* value = store.getValueOperand();
  const unsigned bytes = bytes_of(value->getType());
  const x86::Mem place = memory_at(address_of(store.getPointerOperand()), bytes);
  const Location from = where(value);
  if (store.getOrdering() == llvm::AtomicOrdering::SequentiallyConsistent) {
    move(Location::of(x86::rax), from);
    as_.xchg(place, sized(x86::rax, bytes));
  } else if (from.kind == Location::Kind::real_register) {
    as_.emit(bytes == 8 ? kIdMovsd : kIdMovss, place, from.real_register());
  } else if (from.kind == Location::Kind::slot) {
    as_.mov(place, sized(in_register(value, x86::rax), bytes));
  } else {
    as_.emit(kIdMov, place, source(value, bytes, x86::rax));
  }
}

void Writer::update(llvm::AtomicRMWInst& update) {
  const unsigned bytes = bytes_of(update.getType());
  const x86::Mem place = memory_at(address_of(update.getPointerOperand()), bytes);
  move(Location::of(x86::rax), where(update.getValOperand()));
  if (update.getOperation() == llvm::AtomicRMWInst::Add) {
    as_.lock().xadd(place, sized(x86::rax, bytes));
  } else if (update.getOperation() == llvm::AtomicRMWInst::Xchg) {
    as_.xchg(place, sized(x86::rax, bytes));
  } else {
    throw Refusal{"has an unusual atomic operation"};
  }
  define(update, x86::rax);
}

void Writer::compare_and_exchange(llvm::AtomicCmpXchgInst& exchange) {
  const unsigned bytes = bytes_of(exchange.getCompareOperand()->getType());
  as_.lea(x86::rcx, memory_at(address_of(exchange.getPointerOperand()), 0));
  move(Location::of(x86::rax), where(exchange.getCompareOperand()));
  const x86::Gp replacement = sized(in_register(exchange.getNewValOperand(), x86::rdx), bytes);
  as_.lock().cmpxchg(x86::ptr(x86::rcx, 0, bytes), replacement, sized(x86::rax, bytes));
  define(exchange, x86::rax);
}

void Writer::compute_address(llvm::GetElementPtrInst& step) {
  const Address own = step_of(step);
  x86::Mem sum = memory_at(address_of(own.base), 0);
  if (own.index != nullptr && sum.hasIndex()) {
    as_.lea(x86::rcx, sum);
    sum = x86::ptr(x86::rcx);
  }
  sum.addOffsetLo32(own.offset);
  if (own.index != nullptr) sum.setIndex(in_register(own.index, x86::rdx), own.shift);
  as_.lea(integer_target(step), sum);
  define(step, integer_target(step));
}

void Writer::prefetch(llvm::IntrinsicInst& call) {
  static constexpr std::array kByLocality{kIdPrefetchnta, kIdPrefetcht2, kIdPrefetcht1, kIdPrefetcht0};
  as_.emit(kByLocality.at(where(call.getArgOperand(2)).number), memory_at(address_of(call.getArgOperand(0)), 0));
}

}  // namespace cojvm::jit::direct

// The invoke instructions. Their cells: | handler | method | receiver profile or appendix |.

#include "vm/interpreter/cell.hpp"
#include "vm/interpreter/watching.hpp"
#include "vm/runtime/classes/linker.hpp"

namespace cojvm::vm {
namespace {

enum class Dispatch : std::uint8_t { no_receiver, with_appendix, direct, by_vtable, by_search };

[[gnu::noinline]] Method* try_select(JavaThread& thread, Class& receiver, Method& resolved) {
  return guarded([&] { return &select_method(thread, receiver, resolved); });
}

template <Dispatch kDispatch, unsigned kLength, bool kWatched = false>
COJVM_HANDLER(call) {
  if constexpr (kDispatch == Dispatch::with_appendix) *sp++ = pc[2].value;
  frame.save(pc, sp);
  Method* target = pc[1].method;
  Value* arguments = sp - target->argument_slots;
  if constexpr (kDispatch >= Dispatch::direct) {
    const Object* receiver = arguments->object();
    if (receiver == nullptr) [[unlikely]]
      COJVM_GO(throw_null_pointer, pc, sp);
    if constexpr (kDispatch != Dispatch::direct) {
      pc[kProfileCell].types.note(receiver->class_id);
      Class& klass = class_of(receiver);
      Method* selected = kDispatch == Dispatch::by_vtable ? klass.vtable[target->vtable_index] : nullptr;
      target = selected != nullptr && !selected->has(flag::kAbstract) ? selected : try_select(thread, klass, *target);
      if (target == nullptr) [[unlikely]]
        COJVM_THROW();
    }
  }
  if constexpr (kWatched) target = &Watcher::current().stand_in_for(*target);
  *arguments = target->entry.load(std::memory_order_acquire)(thread, *target, arguments);
  if (thread.pending_exception != nullptr) [[unlikely]]
    COJVM_THROW();
  COJVM_NEXT(kLength, arguments + target->result_slots);
}

/// A signature-polymorphic call: its adapter is static, but the handle is still a receiver.
template <Dispatch kDispatch>
COJVM_HANDLER(call_handle) {
  const unsigned operands = pc[1].method->argument_slots - (kDispatch == Dispatch::with_appendix ? 1 : 0);
  if ((sp - operands)->object() == nullptr) [[unlikely]]
    COJVM_GO(throw_null_pointer, pc, sp);
  COJVM_GO((call<kDispatch, 3>), pc, sp);
}

template <unsigned kLength, bool kWatched>
Handler call_handler(const CallSite& site) {
  if (site.appendix != nullptr) return call<Dispatch::with_appendix, kLength>;
  if (site.method->is_static()) return call<Dispatch::no_receiver, kLength, kWatched>;
  if (!site.is_virtual) return call<Dispatch::direct, kLength, kWatched>;
  return site.method->vtable_index >= 0 ? call<Dispatch::by_vtable, kLength, kWatched>
                                        : call<Dispatch::by_search, kLength, kWatched>;
}

template <unsigned kLength>
Handler call_handler(const Method& caller, const CallSite& site) {
  return is_watched(caller) ? call_handler<kLength, true>(site) : call_handler<kLength, false>(site);
}

Linked link_invoke(JavaThread& thread, Method& method, const Instruction& invoke, Cell* pc) {
  const CallSite site = link_call(thread, method, invoke);
  Class& owner = *site.method->owner;
  const bool is_static = site.method->is_static();
  if (is_static) initialize(thread, owner);
  pc[1].method = site.method;
  if (site.appendix != nullptr) pc[2].object = site.appendix;
  Handler handler = invoke.length == 3 ? call_handler<3>(method, site) : call_handler<5>(method, site);
  if (is_static && invoke.op == Op::invokevirtual) {
    handler = site.appendix != nullptr ? call_handle<Dispatch::with_appendix> : call_handle<Dispatch::no_receiver>;
  }
  return {handler, !is_static || owner.initialized};
}

}  // namespace

Handler translate_call(const Instruction& instruction) {
  COJVM_CHECK(within(instruction.op, Op::invokevirtual, Op::invokedynamic), "no handler for opcode {}",
              raw(instruction.op));
  return link_and_run<link_invoke>;
}

}  // namespace cojvm::vm

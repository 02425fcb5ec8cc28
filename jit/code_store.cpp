#include "jit/code_store.hpp"

#include "vm/interpreter/interpreter.hpp"

namespace cojvm::jit {
namespace {

/// The version did nothing wrong, so it does not count towards the unit's limit.
void withdraw(Code& code) {
  Unit& unit = code.unit;
  --unit.versions;
  if (unit.code != &code) return;
  unit.code = nullptr;
  if (!unit.loop_header) unit.method->code_entry() = vm::interpret;
}

template <typename Predicate>
void move_if(std::list<Code>& from, std::list<Code>& to, Predicate predicate) {
  for (auto next = from.begin(); next != from.end();) {
    if (const auto code = next++; predicate(*code)) to.splice(to.end(), from, code);
  }
}

}  // namespace

MethodState& CodeStore::state_of(vm::Method& method) {
  if (method.compiler_state == nullptr) {
    methods_.emplace_back().whole.method = &method;
    method.compiler_state = &methods_.back();
  }
  return *static_cast<MethodState*>(method.compiler_state);
}

Unit& CodeStore::unit_of(vm::Method& method, std::optional<std::uint32_t> loop_header) {
  MethodState& state = state_of(method);
  if (!loop_header) return state.whole;
  const auto [entry, is_new] = state.loops.try_emplace(*loop_header);
  if (is_new) {
    entry->second.method = &method;
    entry->second.loop_header = loop_header;
  }
  return entry->second;
}

Code& CodeStore::begin(Unit& unit, CodeObserver& observer, Effort effort) {
  Code& code = compiling_.emplace_back(unit, observer, effort);
  code.build_in(*unit.method->owner);
  return code;
}

void CodeStore::finish() {
  move_if(compiling_, usable_, [](const Code& code) { return !code.instructions.empty(); });
  compiling_.clear();
}

void CodeStore::discard(vm::Method& method, const vm::CodeSite& site) {
  const auto discard_in = [&](const Unit& unit) {
    // All safepoints of one Code refer to its constants.
    if (Code* code = unit.code; code != nullptr && &code->constants == &site.safepoint->constants) withdraw(*code);
  };
  MethodState& state = state_of(method);
  discard_in(state.whole);
  for (const auto& [header, unit] : state.loops) discard_in(unit);
}

void CodeStore::visit_weak_roots(const heap::ObjectVisitor& visit) const {
  for (const Code& code : compiling_) std::ranges::for_each(code.constants, visit);
  for (const Code& code : usable_) std::ranges::for_each(code.constants, visit);
}

// Code with a Frame of its own shows its constants there. Without one, its return address is in sight.
void CodeStore::visit_roots_in_use(const heap::NativePointers& pointers, const heap::ObjectVisitor& visit) const {
  for (const Code& code : compiling_) std::ranges::for_each(code.constants, visit);
  for (const Code& code : usable_) {
    if (pointers.reach(code.instructions.data(), code.instructions.size()))
      std::ranges::for_each(code.constants, visit);
  }
}

void CodeStore::forget(const vm::Deaths& deaths) {
  move_if(usable_, retired_, [&](Code& code) {
    const bool is_stale = std::ranges::any_of(code.constants, [&](vm::Object* one) { return deaths.include(one); });
    if (is_stale) withdraw(code);
    return is_stale;
  });
  // Only now, with all threads stopped, is none on its way from the end of an exit to the code's last instruction.
  move_if(retired_, garbage_, [](const Code& code) { return code.exits_under_way == 0; });
  methods_.remove_if([&](const MethodState& state) { return deaths.include(*state.whole.method->owner); });
}

}  // namespace cojvm::jit

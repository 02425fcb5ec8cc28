#include "jit/baseline/helpers.hpp"

#include "jit/cpu/runtime_calls.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::jit::baseline {
namespace {

template <typename T>
vm::Value load(vm::JavaThread& thread, T& place) noexcept {
  return vm::Value::of(vm::load_volatile(thread, place));
}

template <typename T>
void store(vm::JavaThread& thread, heap::Stored<T>& place, vm::Value value) noexcept {
  vm::store_volatile(thread, place, value.as<T>());
}

}  // namespace

vm::StandInResult take_detour(vm::JavaThread& thread, vm::InterpretedFrame& frame, Detour reason,
                              BaselineCode& code) noexcept {
  if (reason == Detour::missing && --code.until_outdated < 0) code.observer.baseline_is_outdated(thread, code);
  return vm::stand_in(thread, frame, reason == Detour::loop);
}

vm::Method* select_and_note(ClassId receiver, vm::Method& resolved, vm::TypeProfile& profile) noexcept {
  profile.note(receiver);
  return vm::find_selected_method(vm::class_with_id(receiver), resolved);
}

std::int32_t test_and_note(ClassId id, const vm::Class& wanted, vm::TypeProfile& profile) noexcept {
  profile.note(id);
  return vm::class_with_id(id).is_subtype_of(wanted) ? 1 : 0;
}

vm::Object* allocate_nested(vm::JavaThread& thread, vm::Class* klass, const vm::Value* lengths,
                            std::int32_t count) noexcept {
  std::vector<std::int32_t> counts;
  for (const vm::Value length : std::span(lengths, count)) counts.push_back(length.as<std::int32_t>());
  return runtime::allocate_nested(thread, klass, counts.data(), count);
}

const void* ordered_load(vm::BasicType type) {
  return vm::visit_storage(type, []<typename T>(T) { return reinterpret_cast<const void*>(load<T>); });
}

const void* ordered_store(vm::BasicType type) {
  return vm::visit_storage(type, []<typename T>(T) { return reinterpret_cast<const void*>(store<T>); });
}

}  // namespace cojvm::jit::baseline

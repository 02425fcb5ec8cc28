#include "vm/runtime/classes/link_failures.hpp"

#include "vm/runtime/invoke.hpp"
#include "vm/runtime/library.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm {

void repeat_link_failure(JavaThread& thread, const Class& from, std::uint16_t index) {
  if (from.loader == nullptr) return;
  Object* failures = load_volatile(thread, head_of_mirror(from.mirror).link_failures);
  if (failures == nullptr) return;
  if (Object* error = load_volatile(thread, references_in(failures)[index])) throw_again(thread, error);
}

void throw_link_failure(JavaThread& thread, const Class& from, std::uint16_t index, Object* error) {
  if (from.loader == nullptr) throw_object(thread, error);
  ReferenceSlot& field = head_of_mirror(from.mirror).link_failures;
  if (load_volatile(thread, field) == nullptr)
    compare_and_exchange(thread, field, kNull, new_object_array(thread, from.pool().size()));
  ReferenceSlot& place = references_in(load_volatile(thread, field))[index];
  if (Object* earlier = compare_and_exchange(thread, place, kNull, error)) throw_again(thread, earlier);
  throw_object(thread, error);
}

void throw_again(JavaThread& thread, Object* error) {
  throw_object(thread, the_vm.library->copy_exception(thread, error));
}

}  // namespace cojvm::vm

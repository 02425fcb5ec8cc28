#include "vm/runtime/classes/attachments.hpp"

#include "vm/runtime/objects.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm {
namespace {

/// The links of a list are Object[]{attached, next}.
void push(JavaThread& thread, ReferenceSlot& head, Object* object) {
  Object* link = new_object_array(thread, 2);
  references_in(link)[0] = object;
  references_in(link)[1] = std::atomic_ref(head.without_barrier()).exchange(link);
  heap::dirty_card(&head);
}

}  // namespace

void attach_to_class(JavaThread& thread, const Class& klass, Object* object) {
  klass.is_permanent ? retain(object) : push(thread, head_of_mirror(klass.mirror).attachments, object);
}

void attach_to_loader(JavaThread& thread, Object* loader, Object* object) {
  loader == nullptr ? retain(object) : push(thread, head_of_loader(loader).attachments, object);
}

}  // namespace cojvm::vm

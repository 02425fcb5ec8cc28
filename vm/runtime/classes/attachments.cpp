#include "vm/runtime/classes/attachments.hpp"

#include "vm/jdk/known.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm {
namespace {

/// The heads of lists whose links are Object[]{attached, next}.
constinit const jdk::KnownField<Object*> kOfClass(jdk::kClass, "vm.attachments");
constinit const jdk::KnownField<Object*> kOfLoader(jdk::kClassLoader, "vm.attachments");

void push(JavaThread& thread, Object*& head, Object* object) {
  Object* link = jdk::kObject.new_array(thread, 2);
  references_in(link)[0] = object;
  references_in(link)[1] = std::atomic_ref(head).exchange(link);
}

}  // namespace

void attach_to_class(JavaThread& thread, const Class& klass, Object* object) {
  klass.is_permanent ? retain(object) : push(thread, kOfClass(klass.mirror), object);
}

void attach_to_loader(JavaThread& thread, Object* loader, Object* object) {
  loader == nullptr ? retain(object) : push(thread, kOfLoader(loader), object);
}

}  // namespace cojvm::vm

#include "vm/runtime/roots.hpp"

#include <mutex>
#include <unordered_map>

#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/cluster/mailbox.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::vm {
namespace {

std::mutex retained_mutex;
std::unordered_map<Object*, std::size_t> retained;

class CollectorClient final : public heap::Client {
 public:
  const heap::Shape& shape_of(ClassId id) override { return class_table[raw(id)].load()->shape; }

  void visit_roots(const std::function<void(Object*)>& visit) override {
    // The protocol thread needs the locks below, and visiting may need the protocol thread.
    std::vector<Object*> roots;
    const std::function<void(Object*)> note = [&](Object* root) { roots.push_back(root); };
    for_each_class([&](const Class& klass) {
      if (klass.is_permanent) note(klass.mirror);
    });
    for_each_thread([&](JavaThread& thread) {
      note(thread.thread_object);
      if (!is_yield(thread.pending_exception)) note(thread.pending_exception);
      note(thread.virtual_thread);
      std::ranges::for_each(thread.yielded_references, note);
      thread.mailbox->visit_roots(note);
      for (Object* local : thread.native_holds.locals) note(local);
    });
    {
      const std::lock_guard lock(retained_mutex);
      for (const auto& [object, count] : retained) note(object);
    }
    for (Object* root : roots) visit(root);
  }

  void references_cleared() override { the_vm.library->references_cleared(); }
};

}  // namespace

void retain(Object* object) {
  const std::lock_guard lock(retained_mutex);
  if (object != nullptr) ++retained[object];
}

void release(Object* object) {
  const std::lock_guard lock(retained_mutex);
  const auto found = retained.find(object);
  if (found != retained.end() && --found->second == 0) retained.erase(found);
}

heap::Client& collector_client() {
  static CollectorClient client;
  return client;
}

}  // namespace cojvm::vm

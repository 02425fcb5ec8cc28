#include "vm/runtime/vm.hpp"

#include "vm/runtime/cluster/mailbox.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm {

constinit Vm the_vm;

void attach_to_node() {
  the_vm.is_distributed = the_vm.node->node_count() > 1;
  the_vm.is_first_node = the_vm.node->self() == kFirstNode;
  // It is never destroyed, since threads wait on it to the end.
  if (the_vm.is_first_node) the_vm.directory = new Directory;
  the_vm.heap->set_client(collector_client());
  the_vm.heap->set_weak_client(class_unloader());
  the_vm.heap->report_collections([](const heap::CollectionReport& report) { directory().collections.note(report); });
  // A letter may start a proxy thread.
  the_vm.node->set_handler(dsm::Channel::vm, dsm::InFaultHandler::unsafe, deliver_letter);
  if (the_vm.is_distributed) start_standby_proxy();
}

}  // namespace cojvm::vm

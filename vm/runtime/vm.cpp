#include "vm/runtime/vm.hpp"

#include <unistd.h>

#include "vm/diagnosis/statistics.hpp"
#include "vm/diagnosis/trace.hpp"
#include "vm/diagnosis/traffic.hpp"
#include "vm/jdk/boot.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/mailbox.hpp"
#include "vm/runtime/directory/collection_log.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm {
namespace {

void on_episode(const base::Episode& episode) {
  if (wants_statistics()) note_traffic(episode);
  if (wants_trace()) trace_episode(episode);
}

}  // namespace

constinit Vm the_vm;

void attach_to_node() {
  the_vm.is_distributed = the_vm.node->node_count() > 1;
  the_vm.is_first_node = the_vm.node->self() == kFirstNode;
  the_vm.heap->set_client(collector_client());
  the_vm.heap->set_weak_client(class_unloader());
  the_vm.node->set_handler(dsm::Channel::vm, deliver_letter);
  if (the_vm.is_distributed) start_standby_proxy();
  start_collection_log();
  if (wants_statistics() || wants_trace()) base::set_episode_listener(on_episode);
  if (wants_statistics()) start_traffic_profile();
}

void run() {
  if (the_vm.is_first_node) {
    start_vm_thread("main", [](JavaThread& thread) {
      jdk::boot(thread);
      jdk::run_program(thread);
    });
  }
  for (;;) pause();
}

}  // namespace cojvm::vm

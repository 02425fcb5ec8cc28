#include "vm/runtime/cluster/whereabouts.hpp"

#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm {
namespace {

NodeId next_on_trail(JavaThread& /*thread*/, ThreadId id) {
  NodeId next = birthplace_of(id);
  with_thread(id, [&](JavaThread& carrier) { next = carrier.itinerary.whereabouts; });
  return next;
}

bool has_left_here(JavaThread& /*thread*/, ThreadId id) {
  bool has_left = false;
  with_thread(id, [&](JavaThread& carrier) { has_left = carrier.itinerary.has_moved; });
  return has_left;
}

}  // namespace

NodeId locate(JavaThread& thread, ThreadId id) {
  if (!moves_threads()) return birthplace_of(id);
  for (NodeId node = the_vm.node->self();;) {
    const NodeId next = consult_node<&next_on_trail>(thread, node, id);
    if (std::exchange(node, next) == next) return node;
  }
}

bool has_moved(JavaThread& thread, ThreadId id) {
  return moves_threads() && consult_node<&has_left_here>(thread, birthplace_of(id), id);
}

}  // namespace cojvm::vm

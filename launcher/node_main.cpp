#include "launcher/node_main.hpp"

#include "vm/vm.hpp"

namespace cojvm::launcher {

void run_node(const base::Options& options) {
  dsm::Node node(options);
  threads::Registry threads;
  heap::Heap heap(options, node, threads);
  monitors::Monitors monitors(node, threads, heap);
  vm::the_vm = {&options, &node, &threads, &heap, &monitors};
  vm::attach_to_node();
  node.start();
  vm::run();
}

}  // namespace cojvm::launcher

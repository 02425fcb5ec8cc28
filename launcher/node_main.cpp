#include "launcher/node_main.hpp"

#include "gpu/runner.hpp"
#include "jit/tiered_compiler.hpp"
#include "vm/vm.hpp"

namespace cojvm::launcher {

void run_node(const base::Options& options) {
  dsm::Node node(options);
  threads::Registry threads;
  heap::Heap heap(options, node, threads);
  monitors::Monitors monitors(node, threads, heap);
  vm::the_vm = {&options, &node, &threads, &heap, &monitors};
  jit::TieredCompiler compiler(options);
  if (!options.interpret_only) vm::the_vm.compiler = &compiler;
  const auto regions = gpu::make_region_runner();
  vm::the_vm.regions = regions.get();
  vm::attach_to_node();
  node.start();
  vm::run();
}

}  // namespace cojvm::launcher

#include "launcher/node/node_main.hpp"

#include "dsm/watchdog.hpp"
#include "gpu/runner.hpp"
#include "jit/tiered_compiler.hpp"
#include "launcher/handover.hpp"
#include "launcher/node/host_check.hpp"
#include "launcher/node/joining.hpp"
#include "launcher/node/process_setup.hpp"
#include "launcher/node/reporter.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::launcher {
namespace {

[[noreturn]] void run_node(const base::Options& options) {
  dsm::Node node(options);
  const dsm::Watchdog watchdog(node, std::chrono::seconds(options.node_timeout_seconds), [&](NodeId silent) {
    report_failure(silent, fmt::format("is frozen or cut off: node {} has heard nothing from it for {} s "
                                       "(--node-timeout sets this limit)",
                                       raw(node.self()), options.node_timeout_seconds));
  });
  threads::Registry threads(node);
  heap::Heap heap(options, node, threads);
  monitors::Monitors monitors(node, threads, heap);
  vm::the_vm = {&options, &node, &threads, &heap, &monitors};
  jit::TieredCompiler compiler(options);
  if (!options.interpret_only) vm::the_vm.compiler = &compiler;
  const auto regions = gpu::make_region_runner();
  vm::the_vm.regions = regions.get();
  vm::attach_to_node();
  node.start();
  report_start();
  vm::run();
}

}  // namespace

void node_main(const std::vector<std::string>& arguments) {
  if (arguments.size() != 2 || (arguments[0] != kFileFlag && arguments[0] != kSocketFlag)) {
    base::fatal("cojvm-node is started by cojvm-launch");
  }
  set_up_process();
  const base::Options options =
      arguments[0] == kFileFlag ? run_alone(std::atoi(arguments[1].c_str())) : join_job(arguments[1]);
  if (options.check_hosts) check_hosts(options);
  run_node(options);
}

}  // namespace cojvm::launcher

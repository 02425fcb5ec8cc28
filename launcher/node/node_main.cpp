#include "launcher/node/node_main.hpp"

#include <unistd.h>

#include "dsm/watchdog.hpp"
#include "gpu/runner.hpp"
#include "gpu/source_kernels.hpp"
#include "jit/tiered_compiler.hpp"
#include "launcher/handover.hpp"
#include "launcher/node/host_check.hpp"
#include "launcher/node/joining.hpp"
#include "launcher/node/process_setup.hpp"
#include "launcher/node/reporter.hpp"
#include "vm/diagnosis/diagnosis.hpp"
#include "vm/interpreter/interpreter.hpp"
#include "vm/jdk/boot.hpp"
#include "vm/jdk/loop_library.hpp"
#include "vm/jdk/openjdk.hpp"
#include "vm/jni/native_call.hpp"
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
  vm::the_vm = {.options = &options,
                .node = &node,
                .threads = &threads,
                .heap = &heap,
                .monitors = &monitors,
                .library = &vm::jdk::openjdk(),
                .bytecode_entry = vm::interpret,
                .native_entry = vm::call_native};
  jit::TieredCompiler compiler(options);
  if (!options.interpret_only) vm::the_vm.compiler = &compiler;
  const auto regions = gpu::make_region_runner(vm::jdk::loop_library());
  vm::the_vm.regions = regions.get();
  vm::the_vm.source_kernels = &gpu::source_kernels();
  vm::attach_to_node();
  vm::start_diagnosis();
  node.start();
  report_start();
  gpu::prepare_devices();
  if (vm::the_vm.is_first_node) vm::jdk::start_program();
  for (;;) pause();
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

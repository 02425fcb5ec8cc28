#include "vm/jdk/halt.hpp"

#include "vm/diagnosis/statistics.hpp"
#include "vm/diagnosis/trace.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {

void halt_cluster(JavaThread& thread, std::int32_t status) {
  static std::atomic_flag is_halting;
  // Two threads may halt at once, and would write the same files.
  if (is_halting.test_and_set()) thread.blocked([] { is_halting.wait(true); });
  if (wants_statistics()) report_statistics(thread);
  if (wants_trace()) write_trace(thread);
  thread.blocked([&] { the_vm.node->exit_cluster(status); });
  __builtin_unreachable();
}

}  // namespace cojvm::vm

#include "vm/jdk/halt.hpp"

#include "vm/diagnosis/profile.hpp"
#include "vm/diagnosis/statistics.hpp"
#include "vm/diagnosis/trace.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {

void halt_cluster(JavaThread& thread, std::int32_t status) {
  static std::atomic_flag is_halting;
  // Two threads may halt at once, and would write the same files.
  if (is_halting.test_and_set()) thread.blocked([] { is_halting.wait(true); });
  if (wants_statistics()) report_statistics(thread);
  if (wants_trace()) write_trace(thread);
  if (wants_profile()) write_profile(thread);
  thread.blocked([&] { the_vm.node->exit_cluster(status); });
  __builtin_unreachable();
}

namespace {

// The words and the status are the stock VM's.
void halt_for_lack_of_memory(JavaThread& thread, std::string_view message) {
  constexpr std::int32_t kStatus = 3;
  fmt::print("Terminating due to java.lang.OutOfMemoryError: {}\n", message);
  std::fflush(stdout);
  halt_cluster(thread, kStatus);
}

}  // namespace

void memory_ran_out(JavaThread& thread, std::string_view message) {
  if (the_vm.options->exits_when_out_of_memory) on_first_node<&halt_for_lack_of_memory>(thread, message);
}

}  // namespace cojvm::vm

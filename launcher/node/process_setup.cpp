#include "launcher/node/process_setup.hpp"

#include <sys/resource.h>

#include <cstdlib>
#include <exception>
#include <system_error>

#include "base/check.hpp"
#include "vm/jdk/signals.hpp"

namespace cojvm::launcher {
namespace {

// As the stock VM does, since a Java program has no means to.
void raise_limit_on_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

std::terminate_handler usual_terminate = nullptr;

/// The threads that a node cannot do without are started first, and nobody catches the failure.
void explain_lack_of_threads() {
  try {
    if (const std::exception_ptr uncaught = std::current_exception()) std::rethrow_exception(uncaught);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::resource_unavailable_try_again)
      base::fatal("the system has no threads for the VM: raise the limit on processes (ulimit -u) or on memory");
  } catch (...) {
    return usual_terminate();
  }
  usual_terminate();
}

}  // namespace

void set_up_process() {
  raise_limit_on_open_files();
  usual_terminate = std::set_terminate(explain_lack_of_threads);
  vm::jdk::unblock_fault_signals();
  vm::jdk::catch_early_signals();
}

}  // namespace cojvm::launcher

#include "dsm/fault_handler.hpp"

#include <sigsegv.h>

#include <cerrno>

#include "base/check.hpp"

namespace cojvm::dsm {
namespace {

FaultHandler* installed = nullptr;

// A fault may find its page opened by another thread. Endlessly many in a row mean a jump into the heap.
constexpr unsigned kMaxIdleFaults = 100'000;
[[gnu::tls_model("initial-exec")]] thread_local unsigned idle_faults = 0;
[[gnu::tls_model("initial-exec")]] thread_local void* last_address = nullptr;

}  // namespace

FaultHandler::FaultHandler(AddressRange range, std::function<bool(std::uintptr_t)> resolve)
    : range_(range), resolve_(std::move(resolve)) {
  COJVM_CHECK(installed == nullptr, "a process has one heap");
  installed = this;
  if (sigsegv_install_handler(on_signal) != 0) base::fatal("libsigsegv cannot catch faults on this system");
}

FaultHandler::~FaultHandler() {
  sigsegv_deinstall_handler();
  installed = nullptr;
}

int FaultHandler::on_signal(void* address, int /*serious*/) {
  const auto location = reinterpret_cast<std::uintptr_t>(address);
  if (!installed->range_.contains(location)) return 0;
  const int saved_errno = errno;
  const bool resolved = installed->resolve_(location);
  errno = saved_errno;
  idle_faults = resolved || address != last_address ? 0 : idle_faults + 1;
  last_address = address;
  return idle_faults < kMaxIdleFaults;
}

}  // namespace cojvm::dsm

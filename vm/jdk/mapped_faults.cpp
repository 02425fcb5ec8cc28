#include "vm/jdk/mapped_faults.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <mutex>

#include "vm/jdk/known.hpp"
#include "vm/jdk/signals.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/roots.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {
namespace {

using dsm::kPageBytes;

const KnownClass kInternalError("java/lang/InternalError");
const KnownMethod kNewInternalError(kInternalError, "<init>", "(Ljava/lang/String;)V");

/// Makes the processor raise SIGTRAP after one instruction.
constexpr greg_t kTrapFlag = 0x100;

struct StandIn {
  void* place;
  void* original;  ///< A second mapping of the file's page.
};

/// The handlers may take it: both signals come from the thread's own access to a file, which no holder makes.
std::mutex stand_ins_mutex;
std::array<StandIn, 16> stand_ins;
std::atomic<std::size_t> stand_in_count = 0;

// UCX replaces the C library's mmap and mremap. Its versions take locks, and lose the new address.
void* remap_page(void* page, std::size_t old_bytes, int flags, void* place = nullptr) {
  return reinterpret_cast<void*>(syscall(SYS_mremap, page, old_bytes, kPageBytes, MREMAP_MAYMOVE | flags, place));
}

bool map_zeros(void* page) {
  return syscall(SYS_mmap, page, kPageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0L) !=
         -1;
}

void restore_all() {
  for (const StandIn& stand_in : std::span(stand_ins).first(stand_in_count))
    remap_page(stand_in.original, kPageBytes, MREMAP_FIXED, stand_in.place);
  stand_in_count = 0;
}

bool put_stand_in(void* page) {
  const std::lock_guard lock(stand_ins_mutex);
  // Another thread may have faulted on the same page.
  if (std::ranges::count(std::span(stand_ins).first(stand_in_count), page, &StandIn::place) != 0) return true;
  if (stand_in_count == stand_ins.size()) restore_all();
  // The first way is for shared mappings, and the second for private ones. Neither leaves a gap.
  void* original = remap_page(page, 0, 0);
  if (original == MAP_FAILED) original = remap_page(page, kPageBytes, MREMAP_DONTUNMAP);
  if (original == MAP_FAILED) return false;
  stand_ins[stand_in_count++] = {page, original};
  return map_zeros(page);
}

greg_t& flags_of(void* context) { return static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL]; }

void handle(int number, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action{};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigaction(number, &action, nullptr);
}

void after_access(int /*number*/, siginfo_t* /*info*/, void* context) {
  flags_of(context) &= ~kTrapFlag;
  restore_mapped_pages();
}

void on_bus_error(int number, siginfo_t* info, void* context) {
  JavaThread* thread = JavaThread::current();
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  const bool is_in_file = info->si_code == BUS_ADRERR && !the_vm.node->heap_range().contains(address);
  if (thread == nullptr || !is_in_file || !put_stand_in(reinterpret_cast<void*>(address & ~(kPageBytes - 1)))) {
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  // A loop that runs on with the error pending keeps its stand-in a little longer, or every element would fault.
  if (thread->pending_exception != nullptr) return request_restoration();
  thread->pending_exception = directory().mapped_fault_error;
  handle(SIGTRAP, after_access);
  flags_of(context) |= kTrapFlag;
}

}  // namespace

void catch_mapped_faults(JavaThread& thread) {
  Object* message = new_string(thread, "a fault occurred in an unsafe memory access operation");
  directory().mapped_fault_error = keep_forever(kNewInternalError.construct(thread, message));
  handle(SIGBUS, on_bus_error);
}

void restore_mapped_pages() {
  if (stand_in_count == 0) return;
  const std::lock_guard lock(stand_ins_mutex);
  restore_all();
}

}  // namespace cojvm::vm::jdk

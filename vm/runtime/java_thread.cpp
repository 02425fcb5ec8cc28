#include "vm/runtime/java_thread.hpp"

#include <pthread.h>

#include <mutex>
#include <system_error>
#include <unordered_map>

#include "dsm/patience.hpp"
#include "dsm/topology.hpp"
#include "threads/stack.hpp"
#include "vm/runtime/cluster/mailbox.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

/// Our interpreter's frames are several times the stock VM's, and -Xss should allow about the same depth.
constexpr std::size_t kStackScale = 8;
constexpr std::size_t kMaxStackBytes = std::size_t{8} << 30;
/// Below the limit: room for the VM's own calls, native methods, and making the StackOverflowError.
constexpr std::size_t kStackReserveBytes = 512 << 10;
/// Short of what a ThreadNumber can tell apart, for the sake of threads that are just starting or attaching.
constexpr std::size_t kMostThreads = 64'000;

std::mutex table_mutex;
std::unordered_map<ThreadId, JavaThread*> threads_by_id;
std::atomic<std::uint64_t> last_serial{0};
constinit thread_local JavaThread* current_thread = nullptr;

struct Launch {
  std::string name;
  std::function<void(JavaThread&)> body;
};

void* run_launch(void* argument) {
  const std::unique_ptr<Launch> launch(static_cast<Launch*>(argument));
  name_own_thread(launch->name);
  if (the_vm.is_distributed) dsm::set_duty(dsm::Duty::computing);
  JavaThread thread;
  launch->body(thread);
  return nullptr;
}

}  // namespace

Carrier::Carrier() : Mutator(*the_vm.threads, *the_vm.heap) {
  const std::span<const std::byte> stack = threads::current_stack();
  stack_floor = reinterpret_cast<std::uintptr_t>(stack.data());
  stack_limit = stack_floor + std::min(kStackReserveBytes, stack.size() / 2);
  lock_owner = monitors::lock_word::owned_by(*this);
  pthread_getcpuclockid(pthread_self(), &cpu_clock);
}

JavaThread::JavaThread()
    : Task{.id = thread_id_on(the_vm.node->self(), ++last_serial), .mailbox = std::make_shared<Mailbox>()} {
  current_thread = this;
  if (moves_threads()) base::count_overheads_in(&overheads);
  const std::lock_guard lock(table_mutex);
  threads_by_id[id] = this;
}

JavaThread::~JavaThread() {
  if (birthplace_of(id) == the_vm.node->self()) dismiss_carriers(*this);
  base::count_overheads_in(nullptr);
  current_thread = nullptr;
  const std::lock_guard lock(table_mutex);
  threads_by_id.erase(id);
}

JavaThread* JavaThread::current() { return current_thread; }

bool JavaThread::is_proxy() const {
  return itinerary.whereabouts.load(std::memory_order_relaxed) != the_vm.node->self();
}

void JavaThread::assume_identity(ThreadId identity, std::shared_ptr<Mailbox> letters) {
  const std::lock_guard lock(table_mutex);
  threads_by_id.erase(std::exchange(id, identity));
  threads_by_id[id] = this;
  mailbox = std::move(letters);
  itinerary.whereabouts = birthplace_of(id);
}

void JavaThread::set_whereabouts(NodeId node) {
  if (itinerary.whereabouts == node) return;
  const std::lock_guard lock(table_mutex);
  itinerary.whereabouts = node;
}

void for_each_thread(const std::function<void(JavaThread&)>& visit) {
  const std::lock_guard lock(table_mutex);
  for (const auto& [id, thread] : threads_by_id) visit(*thread);
}

bool with_thread(ThreadId id, const std::function<void(JavaThread&)>& visit) {
  const std::lock_guard lock(table_mutex);
  const auto found = threads_by_id.find(id);
  if (found != threads_by_id.end()) visit(*found->second);
  return found != threads_by_id.end();
}

void name_own_thread(const std::string& name) { pthread_setname_np(pthread_self(), name.substr(0, 15).c_str()); }

bool try_start_vm_thread(std::string name, std::function<void(JavaThread&)> body, std::size_t java_stack_bytes) {
  if (const std::lock_guard lock(table_mutex); threads_by_id.size() >= kMostThreads) return false;
  if (java_stack_bytes == 0) java_stack_bytes = the_vm.options->stack_bytes;
  const std::size_t usable_bytes =
      std::clamp<std::size_t>(java_stack_bytes, 128 << 10, kMaxStackBytes / kStackScale) * kStackScale;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, usable_bytes + kStackReserveBytes);
  auto* launch = new Launch{std::move(name), std::move(body)};
  pthread_t handle;
  dsm::end_patience();
  const int error = pthread_create(&handle, &attributes, run_launch, launch);
  pthread_attr_destroy(&attributes);
  if (error != 0) delete launch;
  return error == 0;
}

void start_vm_thread(std::string name, std::function<void(JavaThread&)> body) {
  if (!try_start_vm_thread(std::move(name), std::move(body)))
    throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again));
}

}  // namespace cojvm::vm

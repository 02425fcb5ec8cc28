// sun.misc.Signal and SIGQUIT, on the first node. The system's handler only counts; a dispatcher thread does the work.

#include "vm/jdk/signals.hpp"

#include <semaphore.h>

#include <csignal>
#include <cstring>
#include <mutex>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/thread_dump.hpp"
#include "vm/jdk/threads.hpp"

namespace cojvm::vm::jdk {
namespace {

constinit const KnownClass kSignal("jdk/internal/misc/Signal");
constinit const KnownMethod kDispatch(kSignal, "dispatch");

// Signal.handle0's names for handlers.
constexpr std::int64_t kRefused = -1, kDefault = 0, kIgnored = 1, kJavaHandler = 2;

std::array<std::atomic<unsigned>, NSIG> undelivered;
sem_t& arrivals() {
  static sem_t semaphore;
  static const int initialized [[maybe_unused]] = sem_init(&semaphore, 0, 0);
  return semaphore;
}

void note_signal(int number) {
  ++undelivered[number];
  sem_post(&arrivals());
}

std::int32_t find_signal(Object* name) {
  const std::string wanted = to_utf8(name);
  for (int number = 1; number < NSIG; ++number) {
    const char* known = sigabbrev_np(number);
    if (known != nullptr && wanted == known) return number;
  }
  return -1;
}

std::int64_t set_handler(std::int32_t number, std::int64_t handler) {
  if (number == SIGSEGV || number == SIGFPE || number == SIGILL || number == SIGQUIT) return kRefused;
  struct sigaction action{};
  struct sigaction previous{};
  if (sigaction(number, nullptr, &previous) != 0) return kRefused;
  // Started under nohup or in the background: the shutdown signals stay ignored.
  if (previous.sa_handler == SIG_IGN && (number == SIGHUP || number == SIGINT || number == SIGTERM)) return kIgnored;
  action.sa_handler = handler == kJavaHandler ? note_signal
                      : handler == kDefault   ? SIG_DFL
                                              : reinterpret_cast<sighandler_t>(handler);
  action.sa_flags = SA_RESTART;
  if (sigaction(number, &action, nullptr) != 0) return kRefused;
  return previous.sa_handler == note_signal ? kJavaHandler : reinterpret_cast<std::int64_t>(previous.sa_handler);
}

void dispatch_signal(JavaThread& thread, int number) {
  if (number == SIGQUIT) return print_thread_dump(thread);
  guarded([&] { kDispatch(thread, number); });
  take_exception(thread);
}

const Builtins kSignalBuiltins("jdk/internal/misc/Signal",
                               {
                                   {"findSignal0", local<find_signal>},
                                   {"handle0", central<set_handler>},
                                   {"raise0", central<[](std::int32_t number) { std::raise(number); }>},
                               });

}  // namespace

void catch_dump_signal() {
  arrivals();
  struct sigaction action{};
  action.sa_handler = note_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGQUIT, &action, nullptr);
}

void start_signal_dispatcher(Object* system_group) {
  // A write to a closed pipe is an IOException. A handler, unlike ignoring, is not inherited by child processes.
  struct sigaction nothing_to_do{};
  nothing_to_do.sa_handler = [](int) {};
  nothing_to_do.sa_flags = SA_RESTART;
  sigaction(SIGPIPE, &nothing_to_do, nullptr);
  start_vm_thread("Signal Dispatcher", [=](JavaThread& thread) {
    guarded([&] { attach_thread(thread, system_group, "Signal Dispatcher", ThreadRole::service, true); });
    for (;;) {
      take_exception(thread);
      thread.blocked([] { sem_wait(&arrivals()); });
      for (int number = 1; number < NSIG; ++number) {
        for (; undelivered[number] > 0; --undelivered[number]) dispatch_signal(thread, number);
      }
    }
  });
}

}  // namespace cojvm::vm::jdk

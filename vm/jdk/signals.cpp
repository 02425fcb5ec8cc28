// sun.misc.Signal and SIGQUIT, on the first node. The system's handler only counts; a dispatcher thread does the work.

#include "vm/jdk/signals.hpp"

#include <semaphore.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <mutex>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/mapped_faults.hpp"
#include "vm/jdk/relayed_signals.hpp"
#include "vm/jdk/signal_echoes.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/thread_dump.hpp"
#include "vm/jdk/threads.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kSignal("jdk/internal/misc/Signal");
const KnownMethod kDispatch(kSignal, "dispatch", "(I)V");

// Signal.handle0's names for handlers.
constexpr std::int64_t kRefused = -1, kDefault = 0, kIgnored = 1, kJavaHandler = 2;

constexpr unsigned kThisNodeAsWitness = 0;

std::array<std::atomic<unsigned>, NSIG> undelivered;
/// Received by other processes of the job, and known to be news.
std::array<std::atomic<unsigned>, NSIG> relayed;

bool is_news(int number, unsigned witness) {
  static std::mutex mutex;
  static SignalEchoes echoes;
  const std::lock_guard lock(mutex);
  return echoes.is_news(number, witness, SignalEchoes::Clock::now());
}

sem_t& arrivals() {
  static sem_t semaphore;
  static const int initialized [[maybe_unused]] = sem_init(&semaphore, 0, 0);
  return semaphore;
}

void note_signal(int number) {
  ++undelivered[number];
  sem_post(&arrivals());
}

/// The system call then fails, which makes an IOException. A handler, unlike ignoring, is not inherited by children.
void let_call_fail(int /*number*/) {}

void catch_signal(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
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
                                   {"findSignal0(Ljava/lang/String;)I", local<find_signal>},
                                   {"handle0(IJ)J", central<set_handler>},
                                   {"raise0(I)V", central<[](std::int32_t number) { std::raise(number); }>},
                               });

}  // namespace

void catch_early_signals() {
  arrivals();
  catch_signal(SIGQUIT, note_signal);
  catch_signal(SIGXFSZ, let_call_fail);
}

sigset_t unblock_fault_signals() {
  sigset_t faults;
  sigemptyset(&faults);
  for (const int number : {SIGSEGV, SIGBUS, SIGTRAP}) sigaddset(&faults, number);
  sigset_t earlier;
  pthread_sigmask(SIG_UNBLOCK, &faults, &earlier);
  return earlier;
}

void start_signal_dispatcher(JavaThread& starter) {
  catch_signal(SIGPIPE, let_call_fail);
  start_service_thread(starter, "Signal Dispatcher", [](JavaThread& thread) {
    for (;;) {
      thread.blocked([] { sem_wait(&arrivals()); });
      restore_mapped_pages();
      for (int number = 1; number < NSIG; ++number) {
        for (; undelivered[number] > 0; --undelivered[number]) {
          if (is_news(number, kThisNodeAsWitness)) dispatch_signal(thread, number);
        }
        for (; relayed[number] > 0; --relayed[number]) dispatch_signal(thread, number);
      }
    }
  });
}

void take_relayed_signal(int number, unsigned witness) {
  struct sigaction action{};
  if (sigaction(number, nullptr, &action) != 0 || !is_news(number, witness)) return;
  if (action.sa_handler == note_signal) {
    ++relayed[number];
    sem_post(&arrivals());
  } else {
    kill(getpid(), number);
  }
}

void request_restoration() { sem_post(&arrivals()); }

}  // namespace cojvm::vm::jdk

// Preloaded into mpirun, and so into its ssh or srun, and into Open MPI's daemons. On SIGTERM each of them would kill
// the nodes at once, and none has a setting against that. See job_signals.hpp.

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "launcher/job_signals.hpp"

namespace {

using namespace cojvm::launcher;
using Action = struct sigaction;

/// What the program believes it has installed.
std::array<Action, NSIG> believed;
volatile pid_t enlisted_node = 0;

bool is_shielded(int signal) {
  return signal == kEnlistSignal || std::ranges::find(kProgramSignals, signal) != kProgramSignals.end();
}

int real_sigaction(int signal, const Action* action, Action* previous) {
  static const auto kReal = reinterpret_cast<decltype(&sigaction)>(dlsym(RTLD_NEXT, "sigaction"));
  return kReal(signal, action, previous);
}

void act_on_sigterm(siginfo_t* info, void* context) {
  const Action& action = believed[SIGTERM];
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) _exit(128 + SIGTERM);
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(SIGTERM, info, context);
  action.sa_handler(SIGTERM);
}

void on_signal(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  if (signal == kStopSignal) {
    act_on_sigterm(info, context);
  } else if (signal == kEnlistSignal) {
    if (info->si_code == SI_QUEUE) enlisted_node = info->si_pid;
  } else if (enlisted_node != 0) {
    sigqueue(enlisted_node, kRelaySignal, {.sival_int = signal});
  }
  errno = saved_errno;
}

// Handlers, unlike ignoring, are not inherited by the nodes.
[[gnu::constructor]] void raise_shield() {
  Action action{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (int signal = 1; signal < NSIG; ++signal) {
    if (is_shielded(signal) || signal == kStopSignal) real_sigaction(signal, &action, nullptr);
  }
  // mpirun may write to a node that has just died, and must live to say which. Its own handler is not always in place.
  action.sa_sigaction = [](int, siginfo_t*, void*) {};
  real_sigaction(SIGPIPE, &action, nullptr);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" [[gnu::visibility("default")]] int sigaction(int signal, const Action* action, Action* previous) noexcept {
  if (!is_shielded(signal)) return real_sigaction(signal, action, previous);
  const Action earlier = believed[signal];
  if (action != nullptr) believed[signal] = *action;
  if (previous != nullptr) *previous = earlier;
  return 0;
}

extern "C" [[gnu::visibility("default")]] sighandler_t signal(int number, sighandler_t handler) noexcept {
  Action action{};
  Action previous{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  return sigaction(number, &action, &previous) == 0 ? previous.sa_handler : SIG_ERR;
}

// srun takes its signals this way, and ends the waiting thread with a SIGINT of its own.
extern "C" [[gnu::visibility("default")]] int sigwait(const sigset_t* signals, int* received) {
  for (siginfo_t info{};;) {
    *received = sigwaitinfo(signals, &info);
    if (*received < 0 && errno != EINTR) return errno;
    if (*received > 0 && (!is_shielded(*received) || info.si_pid == getpid())) return 0;
  }
}

// Open MPI sends nodes SIGTERM only when the job has failed, shortly before SIGKILL. No shutdown hook should start
// then.
extern "C" [[gnu::visibility("default")]] int kill(pid_t process, int signal) noexcept {
  return static_cast<int>(syscall(SYS_kill, process, signal == SIGTERM ? SIGKILL : signal));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

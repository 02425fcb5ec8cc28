#include "launcher/node/signal_relay.hpp"

#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "launcher/job_signals.hpp"
#include "launcher/report.hpp"

namespace cojvm::launcher {
namespace {

/// Worded beforehand, as a handler may not allocate.
struct Lines {
  std::array<std::string, NSIG> own;
  std::array<std::string, NSIG> daemons;
};

const Lines* lines = nullptr;
int stream = -1;

void report_signal(int signal, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const std::string& line = signal == kRelaySignal ? lines->daemons[unsigned(info->si_int) % NSIG] : lines->own[signal];
  std::ignore = write(stream, line.data(), line.size());
  errno = saved_errno;
}

void catch_signal(int signal) {
  struct sigaction action{};
  action.sa_sigaction = report_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void relay_signals(NodeId self, int report_stream) {
  auto* worded = new Lines;
  for (const int signal : kProgramSignals) {
    worded->own[signal] = to_line({.kind = Report::Kind::signalled, .node = self, .signal = signal});
    worded->daemons[signal] = to_line({.kind = Report::Kind::daemon_signalled, .node = self, .signal = signal});
  }
  lines = worded;
  stream = report_stream;
  if (self != kFirstNode) {
    for (const int signal : kProgramSignals) catch_signal(signal);
  }
  catch_signal(kRelaySignal);
  sigqueue(getppid(), kEnlistSignal, {});
}

}  // namespace cojvm::launcher

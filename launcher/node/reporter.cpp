#include "launcher/node/reporter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "base/last_words.hpp"
#include "launcher/job_signals.hpp"
#include "launcher/node/signal_relay.hpp"
#include "launcher/this_host.hpp"

namespace cojvm::launcher {
namespace {

constexpr std::chrono::seconds kTimeForLauncher{3};

int report_stream = -1;
NodeId reporter{};
const pid_t kDaemon = getppid();
std::atomic<bool> has_started;

void send_report(const Report& report) {
  if (report_stream < 0) return;
  const std::string line = to_line(report);
  std::ignore = write(report_stream, line.data(), line.size());
}

}  // namespace

void start_reporting(NodeId self) {
  reporter = self;
  report_stream = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  relay_signals(self, report_stream);
  base::set_last_words_listener(
      [](std::string_view message) { report_failure(reporter, "failed: " + std::string(message)); });
  const Report beat{Report::Kind::waiting, self, host_name()};
  send_report(beat);
  std::thread([beat] {
    while (std::this_thread::sleep_for(kBeatPeriod), !has_started) send_report(beat);
  }).detach();
}

void report_start() {
  has_started = true;
  send_report({Report::Kind::started, reporter});
}

void report_failure(NodeId culprit, std::string text) {
  send_report({Report::Kind::failed, culprit, std::move(text)});
  std::this_thread::sleep_for(kTimeForLauncher);
  // The launcher is out of reach, so Open MPI's daemon, which started this process, would wait for it for hours.
  if (getppid() == kDaemon) kill(kDaemon, kStopSignal);
  std::_Exit(1);
}

}  // namespace cojvm::launcher

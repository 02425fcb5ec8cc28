#include "launcher/janitor.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace cojvm::launcher {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeForMpirun = 2s;

/// The launcher's death has asked it to stop.
void see_to_end(pid_t mpirun) {
  const auto deadline = std::chrono::steady_clock::now() + kTimeForMpirun;
  while (std::chrono::steady_clock::now() < deadline) {
    if (kill(mpirun, 0) != 0) return;
    std::this_thread::sleep_for(20ms);
  }
  kill(mpirun, SIGKILL);
}

}  // namespace

Janitor::Janitor(pid_t mpirun, std::filesystem::path folder) : folder_(std::move(folder)) {
  const pid_t launcher = getpid();
  process_ = fork();
  if (process_ == 0) stand_by(launcher, mpirun);
}

Janitor::~Janitor() {
  remove_folder();
  if (process_ > 0 && kill(process_, SIGKILL) == 0) waitpid(process_, nullptr, 0);
}

void Janitor::stand_by(pid_t launcher, pid_t mpirun) const {
  setsid();
  prctl(PR_SET_NAME, "cojvm-janitor");
  closefrom(0);
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGHUP);
  while (getppid() == launcher) sigwaitinfo(&signals, nullptr);
  see_to_end(mpirun);
  remove_folder();
  std::_Exit(0);
}

void Janitor::remove_folder() const {
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

}  // namespace cojvm::launcher

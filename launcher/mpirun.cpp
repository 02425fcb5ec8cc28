#include "launcher/mpirun.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>

#include "launcher/handover.hpp"
#include "launcher/job_signals.hpp"
#include "launcher/mpirun_settings.hpp"

namespace cojvm::launcher {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

fs::path find_mpirun() {
  std::istringstream folders(variable("PATH").empty() ? "/usr/bin" : variable("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    const fs::path program = fs::path(folder) / "mpirun";
    if (access(program.c_str(), X_OK) == 0 && fs::is_regular_file(program)) return program;
  }
  base::fatal(
      "cannot run mpirun, which is not on the PATH: several nodes need Open MPI 4 or 5; load its module, or "
      "install Debian's openmpi-bin");
}

/// Concurrent jobs would race to create and remove Open MPI's usual folder, which they share.
std::string make_session_folder() {
  std::string path = fmt::format("{}/cojvm-XXXXXX", variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR"));
  if (mkdtemp(path.data()) == nullptr) base::fatal("cannot create {}: {}", path, std::strerror(errno));
  return path;
}

void preload(const std::string& name) { setenv("LD_PRELOAD", (name + " " + variable("LD_PRELOAD")).c_str(), 1); }

/// Any path will do this way, but only for mpirun itself.
void preload_by_descriptor(const fs::path& library) {
  const int file = open(library.c_str(), O_RDONLY);
  if (file < 0) base::fatal("cannot open {}: {}", library.string(), std::strerror(errno));
  preload(fmt::format("/proc/self/fd/{}", file));
}

}  // namespace

Mpirun::Mpirun(const Command& command, const Words& node_command, const fs::path& prefix, const sigset_t& mask) {
  const fs::path program = find_mpirun();
  const fs::path shield = prefix / "lib/libsignal_shield.so";
  const bool is_local = !command.options.several_hosts;
  const bool is_shielded = is_local || is_plain_word(shield.string());
  stop_signal_ = is_shielded ? kStopSignal : SIGTERM;
  const std::string session_folder = is_local ? make_session_folder() : "";
  const MpirunSettings settings = is_local ? settings_for_one_host(command, session_folder)
                                           : settings_for_several_hosts(command, is_shielded ? shield.string() : "");
  // Given its full name, mpirun looks for its daemon in the same folder on the other hosts.
  Words words{fs::canonical(program).replace_filename("mpirun")};
  words.insert(words.end(), settings.arguments.begin(), settings.arguments.end());
  words.insert(words.end(), node_command.begin(), node_command.end());

  process_ = fork();
  if (process_ < 0) base::fatal("cannot start mpirun: {}", std::strerror(errno));
  if (process_ > 0) {
    output_.connect_in_parent();
    log_.connect_in_parent();
    janitor_.emplace(process_, session_folder);
    return;
  }
  setsid();  // The terminal's signals are for the first node only.
  std::signal(stop_signal_, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, stop_signal_);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  if (const int empty = open("/dev/null", O_RDONLY | O_CLOEXEC); empty >= 0) dup2(empty, STDIN_FILENO);
  output_.connect_in_child(STDOUT_FILENO);
  log_.connect_in_child(STDERR_FILENO);
  for (const auto& [name, value] : settings.variables) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }
  if (is_local) {
    preload_by_descriptor(prefix / "lib/libloopback_only.so");
    preload_by_descriptor(shield);
  } else if (is_shielded) {
    preload(shield);
  }
  execv(program.c_str(), c_strings(words).data());
  base::fatal("cannot run {}: {}", program.string(), std::strerror(errno));
}

void Mpirun::stop() const { kill(process_, stop_signal_); }

}  // namespace cojvm::launcher

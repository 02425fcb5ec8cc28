// cojvm-launch: reads the command line, and starts the nodes.

#include <fcntl.h>
#include <unistd.h>

#include <sys/auxv.h>
#include <cerrno>
#include <cstdlib>

#include "launcher/command_line.hpp"
#include "launcher/drop_in_home.hpp"
#include "launcher/handover.hpp"
#include "launcher/hosts.hpp"
#include "launcher/job.hpp"

namespace cojvm::launcher {
namespace {

namespace fs = std::filesystem;

// Otherwise the next file opened would be taken for a standard stream.
void open_missing_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

// UCX reads these as it is loaded, and would otherwise take over SIGSEGV and SIGHUP, and log to stdout.
void tame_ucx() {
  setenv("UCX_HANDLE_ERRORS", "none", 1);
  setenv("UCX_DEBUG_SIGNO", "0", 1);
  setenv("UCX_LOG_FILE", "stderr", 0);
}

/// A run can do without, but the JVMs that it starts are then the JDK's own.
std::string settle_drop_in_home(const Command& command, const fs::path& prefix) try {
  return drop_in_home_for(command.options.java_home, prefix);
} catch (const fs::filesystem_error& error) {
  if (command.prints_java_home) base::fatal("cannot make a Java home: {}", error.what());
  fmt::print(stderr, "cojvm: java.home is the JDK itself, since no Java home can be made: {}\n", error.what());
  return command.options.java_home;
}

int launch(const std::vector<std::string>& arguments) {
  open_missing_streams();
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  Command command = parse_command_line(arguments, prefix, drop_in_home_of(program));
  fmt::print(stderr, "{}", command.notes);
  if (!command.information.empty()) {
    fmt::print("{}", command.information);
    return 0;
  }
  if (command.options.launch_mode == base::LaunchMode::none && command.options.shown_settings.empty()) {
    fmt::print(stderr, "{}", command.options.shown_version);
    return 0;
  }
  command.options.drop_in_home = settle_drop_in_home(command, prefix);
  if (command.prints_java_home) {
    fmt::print("{}\n", command.options.drop_in_home);
    return 0;
  }
  put_this_host_first(command.hosts);
  command.hosts.resize(std::min<std::size_t>(command.hosts.size(), command.options.nodes));
  Handover handover{.options = command.options};
  for (char** variable = environ; *variable != nullptr; ++variable) handover.environment.emplace_back(*variable);
  const int file = write_to_file(handover);
  tame_ucx();

  if (command.options.nodes > 1) return run_job(command, prefix, file);
  const fs::path node_program = prefix / "bin/cojvm-node";
  std::vector<std::string> words{node_program, std::string(kFileFlag), std::to_string(file)};
  execv(node_program.c_str(), c_strings(words).data());
  base::fatal("cannot run {}: {}", node_program.string(), std::strerror(errno));
}

}  // namespace
}  // namespace cojvm::launcher

int main(int argc, char** argv) {
  try {
    return cojvm::launcher::launch({argv + 1, argv + argc});
  } catch (const cojvm::launcher::UsageError& error) {
    cojvm::base::fatal("{}\nRun cojvm-launch --help for the options.", error.what());
  }
}

#include "launcher/mpirun.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>

#include "launcher/handover.hpp"

namespace cojvm::launcher {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr int kCannotRunStatus = 127;

void add(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Concurrent jobs would race to create and remove Open MPI's usual folder, which they share.
std::string make_session_folder() {
  std::string path = fmt::format("{}/cojvm-XXXXXX", variable("TMPDIR").empty() ? "/tmp" : variable("TMPDIR"));
  if (mkdtemp(path.data()) == nullptr) base::fatal("cannot create {}: {}", path, std::strerror(errno));
  return path;
}

Words common_options(unsigned nodes) {
  Words words{"-n", std::to_string(nodes), "--oversubscribe", "--bind-to", "none", "--stdin", "none"};
  add(words, {"--mca", "pml", "ob1", "--mca", "odls_base_sigkill_timeout", "0", "--mca", "mpi_yield_when_idle", "1"});
  add(words, {"--mca", "opal_signal", ""});  // Open MPI's report of a crash would know nothing of the VM's stacks.
  add(words, {"--mca", "state_base_verbose", "1"});  // See is_state_trace.
  // Or else Open MPI takes over UCX's notices of unmapped memory, and stops giving them at MPI_Finalize. UCX would then
  // go on using the RDMA registrations of buffers that have been freed.
  add(words, {"--mca", "opal_common_ucx_opal_mem_hooks", "0"});
  if (geteuid() == 0) add(words, {"--allow-run-as-root"});
  return words;
}

Words one_host_options(const std::string& session_folder) {
  Words words{"--host", "localhost", "--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader"};
  add(words, {"--mca", "orte_tmpdir_base", session_folder, "--mca", "btl_vader_backing_directory", session_folder});
  add(words, {"-x", "LD_PRELOAD=" + variable("LD_PRELOAD")});  // The program may listen where it likes.
  return words;
}

/// Without names, mpirun finds the scheduler's allocation.
Words several_hosts_options(const Words& hosts) {
  Words words{"--map-by", "node", "--mca", "btl", "self,tcp"};
  if (!hosts.empty()) add(words, {"--host", fmt::format("{}", fmt::join(hosts, ","))});
  if (variable("OMPI_MCA_plm_rsh_agent").empty() && variable("OMPI_MCA_plm_rsh_args").empty()) {
    add(words, {"--mca", "plm_rsh_args", "-o BatchMode=yes -o ConnectTimeout=10"});
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    if (setting.starts_with("UCX_")) add(words, {"-x", std::string(setting.substr(0, setting.find('=')))});
  }
  return words;
}

/// By descriptor, because LD_PRELOAD cannot quote a space in a path.
void preload(const fs::path& library) {
  const int file = open(library.c_str(), O_RDONLY);
  if (file < 0) base::fatal("cannot open {}: {}", library.string(), std::strerror(errno));
  setenv("LD_PRELOAD", fmt::format("/proc/self/fd/{} {}", file, variable("LD_PRELOAD")).c_str(), 1);
}

}  // namespace

Mpirun::Mpirun(const Command& command, const Words& node_command, const fs::path& prefix, const sigset_t& mask) {
  const bool is_local = !command.options.several_hosts;
  const std::string session_folder = is_local ? make_session_folder() : "";
  Words words{"mpirun"};
  add(words, common_options(command.options.nodes));
  add(words, is_local ? one_host_options(session_folder) : several_hosts_options(command.hosts));
  add(words, node_command);

  process_ = fork();
  if (process_ < 0) base::fatal("cannot start mpirun: {}", std::strerror(errno));
  if (process_ > 0) {
    output_.connect_in_parent();
    log_.connect_in_parent();
    janitor_.emplace(process_, session_folder);
    return;
  }
  setsid();  // The terminal's signals are for the first node only.
  std::signal(SIGTERM, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  if (const int empty = open("/dev/null", O_RDONLY | O_CLOEXEC); empty >= 0) dup2(empty, STDIN_FILENO);
  output_.connect_in_child(STDOUT_FILENO);
  log_.connect_in_child(STDERR_FILENO);
  if (is_local) preload(prefix / "lib/libloopback_only.so");
  execvp("mpirun", c_strings(words).data());
  fmt::print(stderr, "cannot run mpirun ({}): several nodes need Open MPI 4; install Debian's openmpi-bin\n",
             std::strerror(errno));
  std::_Exit(kCannotRunStatus);
}

}  // namespace cojvm::launcher

#include "launcher/job.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <random>
#include <utility>

#include "base/ids.hpp"
#include "launcher/handover.hpp"

namespace cojvm::launcher {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kTimeToEnd{2};
constexpr int kSignalStatusBase = 128;

/// Open MPI's session files. Concurrent jobs would race to create and remove a shared folder.
class SessionFolder {
 public:
  SessionFolder() {
    const char* base = std::getenv("TMPDIR");
    path_ = fmt::format("{}/cojvm-XXXXXX", base != nullptr && *base != '\0' ? base : "/tmp");
    if (mkdtemp(path_.data()) == nullptr) base::fatal("cannot create {}: {}", path_, std::strerror(errno));
  }
  ~SessionFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }
  SessionFolder(const SessionFolder&) = delete;
  SessionFolder& operator=(const SessionFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

std::vector<std::string> mpirun_command(const Command& command, const SessionFolder& session) {
  std::vector<std::string> words{"mpirun", "-n", std::to_string(command.options.nodes)};
  const auto add = [&](std::initializer_list<std::string> more) { words.insert(words.end(), more); };
  add({"--oversubscribe", "--bind-to", "none", "--stdin", "none"});
  add({"--mca", "pml", "ob1", "--mca", "odls_base_sigkill_timeout", "0", "--mca", "mpi_yield_when_idle", "1"});
  if (geteuid() == 0) add({"--allow-run-as-root"});
  if (!command.options.several_hosts) {
    add({"--quiet", "--host", "localhost", "--mca", "oob_tcp_if_include", "lo", "--mca", "btl", "self,vader"});
    add({"--mca", "orte_tmpdir_base", session.path(), "--mca", "btl_vader_backing_directory", session.path()});
    return words;
  }
  add({"--host", fmt::format("{}", fmt::join(command.hosts, ",")), "--map-by", "node", "--mca", "btl", "self,tcp"});
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view setting = *variable;
    if (setting.starts_with("UCX_")) add({"-x", std::string(setting.substr(0, setting.find('=')))});
  }
  return words;
}

/// Watches mpirun, the nodes on this host, and the user's signals.
class Job {
 public:
  explicit Job(int handover_file) : handover_file_(handover_file) {
    std::random_device random;
    socket_name_ = fmt::format("cojvm-{}-{:08x}{:08x}", getpid(), random(), random());
    const sockaddr_un address = socket_address(socket_name_);
    listener_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
        listen(listener_, kMaxNodes) != 0) {
      base::fatal("cannot open a socket for the nodes: {}", std::strerror(errno));
    }
    sigset_t watched;
    sigemptyset(&watched);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD}) sigaddset(&watched, signal);
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &watched, &original_mask_);
    signals_ = signalfd(-1, &watched, SFD_CLOEXEC);
    fcntl(handover_file, F_SETFD, FD_CLOEXEC);
  }

  int run(std::vector<std::string> command, const fs::path& node_program) {
    command.insert(command.end(), {node_program, std::string(kSocketFlag), socket_name_});
    start_mpirun(command);
    while (!mpirun_status_) wait_for_event();
    take_status();
    close_links();
    return status_ ? *status_ : report_failure();
  }

 private:
  struct Link {
    int socket;
    int node;
    pid_t process;
  };

  void start_mpirun(std::vector<std::string>& command) {
    mpirun_ = fork();
    if (mpirun_ < 0) base::fatal("cannot start mpirun: {}", std::strerror(errno));
    if (mpirun_ > 0) return;
    setsid();  // The terminal's signals are for the first node only.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    if (const int empty = open("/dev/null", O_RDONLY | O_CLOEXEC); empty >= 0) dup2(empty, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp("mpirun", c_strings(command).data());
    base::fatal("cannot run mpirun ({}): several nodes need Open MPI, Debian's openmpi-bin", std::strerror(errno));
  }

  void wait_for_event() {
    std::vector<pollfd> watched{{signals_, POLLIN}, {listener_, POLLIN}};
    for (const Link& link : links_) watched.push_back({link.socket, POLLIN});
    const int timeout = deadline_ ? std::max<int>((*deadline_ - Clock::now()) / std::chrono::milliseconds(1), 0) : -1;
    if (poll(watched.data(), watched.size(), timeout) == 0) return hurry_mpirun();
    for (std::size_t index = 0; index < links_.size(); ++index) {
      if (watched[index + 2].revents != 0) return on_link_event(index);
    }
    if (watched[1].revents != 0) accept_node();
    if (watched[0].revents != 0) on_signal();
  }

  void accept_node() {
    Link link{.socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)};
    const std::optional<pid_t> process = trusted_peer(link.socket);
    if (!deadline_ && process && recv(link.socket, &link.node, sizeof(link.node), MSG_WAITALL) == sizeof(link.node) &&
        send_descriptors(link.socket, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, handover_file_})) {
      link.process = *process;
      links_.push_back(link);
    } else {
      close(link.socket);
    }
  }

  const Link* first_node() const {
    const auto found = std::ranges::find(links_, 0, &Link::node);
    return found == links_.end() ? nullptr : &*found;
  }

  /// The first node sends the status before any node exits.
  bool take_status() {
    std::uint8_t status = 0;
    if (first_node() == nullptr || recv(first_node()->socket, &status, 1, MSG_DONTWAIT) != 1) return false;
    status_ = status;
    deadline_ = Clock::now() + kTimeToEnd;
    return true;
  }

  void on_link_event(std::size_t index) {
    if (take_status()) return;
    if (status_) {
      close(links_[index].socket);
      links_.erase(links_.begin() + index);
      return;
    }
    failed_node_ = links_[index].node;
    close_links();
    deadline_ = Clock::now() + kTimeToEnd;
  }

  void on_signal() {
    signalfd_siginfo info{};
    if (read(signals_, &info, sizeof(info)) != sizeof(info)) return;
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == SIGCHLD) {
      if (int status = 0; waitpid(mpirun_, &status, WNOHANG) == mpirun_) {
        mpirun_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalStatusBase + WTERMSIG(status);
      }
    } else if (first_node() != nullptr) {
      forwarded_signal_ = signal;
      kill(first_node()->process, signal);
    } else if (!deadline_) {
      status_ = kSignalStatusBase + signal;
      hurry_mpirun();
    }
  }

  void hurry_mpirun() {
    close_links();
    kill(mpirun_, std::exchange(has_hurried_, true) ? SIGKILL : SIGTERM);
    deadline_ = Clock::now() + kTimeToEnd;
  }

  void close_links() {
    for (const Link& link : std::exchange(links_, {})) close(link.socket);
  }

  /// mpirun's status is that of the first node to fail.
  int report_failure() const {
    const int status = *mpirun_status_;
    const int signal = status > kSignalStatusBase && status < kSignalStatusBase + NSIG ? status - kSignalStatusBase : 0;
    if (signal != 0 && signal == forwarded_signal_) return status;
    const std::string who = failed_node_ ? fmt::format("node {}", *failed_node_) : "the job";
    const std::string cause = signal != 0 ? strsignal(signal) : fmt::format("status {}", status);
    fmt::print(stderr, "cojvm: {} ended unexpectedly ({})\n", who, cause);
    return status != 0 ? status : 1;
  }

  int handover_file_;
  std::string socket_name_;
  int listener_;
  int signals_;
  sigset_t original_mask_;
  pid_t mpirun_ = 0;
  std::vector<Link> links_;
  std::optional<Clock::time_point> deadline_;  // Set once the job is ending.
  bool has_hurried_ = false;
  int forwarded_signal_ = 0;
  std::optional<int> failed_node_;
  std::optional<int> status_;
  std::optional<int> mpirun_status_;
};

}  // namespace

int run_job(const Command& command, const fs::path& node_program, int handover_file) {
  Job job(handover_file);
  const SessionFolder session;
  return job.run(mpirun_command(command, session), node_program);
}

}  // namespace cojvm::launcher

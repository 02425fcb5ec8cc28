#include "launcher/job.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <random>
#include <utility>

#include "launcher/handover.hpp"
#include "launcher/job_record.hpp"
#include "launcher/mpirun.hpp"

namespace cojvm::launcher {
namespace {

using Clock = std::chrono::steady_clock;

/// For each step of ending a job: mpirun does it unasked, when asked, or is killed.
constexpr std::chrono::seconds kTimeToEnd{2};
/// On top of the time-out, for a start that hangs although no node can be called silent.
constexpr unsigned kSecondsToStart = 30;

int listen_for_nodes(const std::string& name) {
  const sockaddr_un address = socket_address(name);
  const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      listen(listener, kMaxNodes) != 0) {
    base::fatal("cannot open a socket for the nodes: {}", std::strerror(errno));
  }
  return listener;
}

/// Under nohup or in the background the signals that end a program stay ignored, as in java.
bool stays_ignored(int signal) {
  struct sigaction action{};
  const bool ends_program = signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
  return ends_program && sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

int watch_signals(sigset_t& original_mask) {
  sigset_t watched;
  sigemptyset(&watched);
  sigaddset(&watched, SIGCHLD);
  for (const int signal : kProgramSignals) {
    if (!stays_ignored(signal)) sigaddset(&watched, signal);
  }
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &watched, &original_mask);
  return signalfd(-1, &watched, SFD_CLOEXEC);
}

std::string unique_name() {
  std::random_device random;
  return fmt::format("cojvm-{}-{:08x}{:08x}", getpid(), random(), random());
}

/// Watches mpirun, the nodes' reports, the nodes on this host, and the user's signals.
class Job {
 public:
  Job(const Command& command, const std::filesystem::path& prefix, int handover_file)
      : options_(command.options),
        handover_file_(handover_file),
        record_(options_),
        mpirun_(command, {prefix / "bin/cojvm-node", std::string(kSocketFlag), socket_name_}, prefix, original_mask_) {}

  int run() {
    while (!wait_status_) wait_for_event();
    read_from_mpirun();
    take_status();
    close_links();
    return conclude();
  }

 private:
  struct Link {
    int socket;
    std::optional<NodeId> node;  ///< Once it has said.
  };

  unsigned seconds_to_start() const { return options_.node_timeout_seconds + kSecondsToStart; }

  /// Until the nodes watch each other, the launcher watches the clock.
  std::optional<Clock::time_point> next_deadline() const {
    if (ends_by_ || record_.has_started() || options_.node_timeout_seconds == 0) return ends_by_;
    return began_ + std::chrono::seconds(seconds_to_start());
  }

  void wait_for_event() {
    enum : std::uint8_t { kSignals, kListener, kOutput, kLog, kFirstLink };
    std::vector<pollfd> watched{{signals_, POLLIN},
                                {listener_, POLLIN},
                                {mpirun_.output().descriptor(), POLLIN},
                                {mpirun_.log().descriptor(), POLLIN}};
    for (const Link& link : links_) watched.push_back({link.socket, POLLIN});
    const std::optional<Clock::time_point> deadline = next_deadline();
    const int timeout = deadline ? std::max<int>((*deadline - Clock::now()) / std::chrono::milliseconds(1), 0) : -1;
    if (poll(watched.data(), watched.size(), timeout) == 0) {
      if (!ends_by_) record_.note_late_start(seconds_to_start());
      return hurry_mpirun();
    }
    for (std::size_t index = 0; index < links_.size(); ++index) {
      if (watched[kFirstLink + index].revents != 0) return on_link_event(index);
    }
    if (watched[kListener].revents != 0) accept_node();
    if (watched[kOutput].revents != 0 || watched[kLog].revents != 0) read_from_mpirun();
    if (watched[kSignals].revents != 0) on_signal();
    for (const RelayedSignal signal : record_.take_signals()) forward(signal);
    if (record_.has_failure() && !has_hurried_ && !wait_status_) hurry_mpirun();
  }

  void read_from_mpirun() {
    fmt::print(stderr, "{}", record_.take_output(mpirun_.output().take()));
    record_.take_log(mpirun_.log().take());
    if (!ends_by_ && record_.is_aborting()) ends_by_ = Clock::now() + kTimeToEnd;
  }

  void accept_node() {
    const int socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    if (!has_hurried_ && is_same_user(socket)) {
      links_.push_back({socket});
    } else {
      close(socket);
    }
  }

  /// Not part of accepting, as a node may freeze before it says its number.
  bool greet(Link& link) const {
    int number = 0;
    if (recv(link.socket, &number, sizeof(number), MSG_DONTWAIT) != sizeof(number)) return false;
    link.node = static_cast<NodeId>(number);
    return send_descriptors(link.socket, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, handover_file_});
  }

  const Link* first_node() const {
    const auto found = std::ranges::find(links_, std::optional(kFirstNode), &Link::node);
    return found == links_.end() ? nullptr : &*found;
  }

  /// The first node sends the status before any node exits.
  bool take_status() {
    std::uint8_t status = 0;
    if (first_node() == nullptr || recv(first_node()->socket, &status, 1, MSG_DONTWAIT) != 1) return false;
    status_ = status;
    ends_by_ = Clock::now() + kTimeToEnd;
    return true;
  }

  /// The other nodes are left to mpirun at first, so that it finds the one that died and tells how.
  void on_link_event(std::size_t index) {
    Link& link = links_[index];
    if (link.node ? take_status() : greet(link)) return;
    if (link.node) record_.note_departure(*link.node);
    close(link.socket);
    links_.erase(links_.begin() + index);
    ends_by_ = ends_by_.value_or(Clock::now() + kTimeToEnd);
  }

  void on_signal() {
    signalfd_siginfo info{};
    if (read(signals_, &info, sizeof(info)) != sizeof(info)) return;
    if (info.ssi_signo != SIGCHLD) return forward({static_cast<std::uint8_t>(info.ssi_signo), kLauncherAsWitness});
    if (int status = 0; waitpid(mpirun_.process(), &status, WNOHANG) == mpirun_.process()) wait_status_ = status;
  }

  void forward(RelayedSignal signal) {
    if (stays_ignored(signal.number)) return;
    if (first_node() != nullptr) {
      if (signal.number != SIGQUIT) forwarded_signal_ = signal.number;
      send(first_node()->socket, &signal, sizeof(signal), MSG_NOSIGNAL | MSG_DONTWAIT);
    } else if (!ends_by_ && signal.number != SIGQUIT && !wait_status_) {
      status_ = kSignalStatusBase + signal.number;
      hurry_mpirun();
    }
  }

  void hurry_mpirun() {
    close_links();
    if (std::exchange(has_hurried_, true)) {
      kill(mpirun_.process(), SIGKILL);
    } else {
      mpirun_.stop();
    }
    ends_by_ = Clock::now() + kTimeToEnd;
  }

  void close_links() {
    for (const Link& link : std::exchange(links_, {})) close(link.socket);
  }

  int conclude() const {
    const std::optional<Casualty> casualty = find_casualty(record_.log());
    const int signal = casualty ? casualty->signal : 0;
    // After a death mpirun sends the survivors SIGTERM, which the first node may take for the user's.
    const bool was_mpiruns_doing = casualty && status_ == kSignalStatusBase + SIGTERM && forwarded_signal_ != SIGTERM;
    if (status_ && !was_mpiruns_doing) {
      if (!has_hurried_) fmt::print(stderr, "{}", without_banners(record_.log()));
      return *status_;
    }
    if (signal == 0 || signal != forwarded_signal_) {
      const int mpirun_signal = WIFSIGNALED(*wait_status_) && !has_hurried_ ? WTERMSIG(*wait_status_) : 0;
      fmt::print(stderr, "cojvm: {}\n", record_.explain_failure(mpirun_signal));
    }
    return casualty ? casualty->status : 1;
  }

  const base::Options& options_;
  int handover_file_;
  JobRecord record_;
  const std::string socket_name_ = unique_name();
  const int listener_ = listen_for_nodes(socket_name_);
  sigset_t original_mask_;
  const int signals_ = watch_signals(original_mask_);
  const Clock::time_point began_ = Clock::now();
  Mpirun mpirun_;
  std::vector<Link> links_;
  std::optional<Clock::time_point> ends_by_;
  bool has_hurried_ = false;
  int forwarded_signal_ = 0;
  std::optional<int> status_;
  std::optional<int> wait_status_;
};

}  // namespace

int run_job(const Command& command, const std::filesystem::path& prefix, int handover_file) {
  fcntl(handover_file, F_SETFD, FD_CLOEXEC);
  return Job(command, prefix, handover_file).run();
}

}  // namespace cojvm::launcher

#include "launcher/job_record.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

namespace cojvm::launcher {
namespace {

constexpr std::string_view kHostAdvice =
    "check that each host is up, lets you in by ssh without a password, has Open MPI, and can connect back to this one";

std::string with_details(const std::string& message, const std::string& details) {
  return details.empty() ? message : message + '\n' + details.substr(0, details.find_last_not_of('\n') + 1);
}

/// Returns the lines that the piece completes.
std::vector<std::string> whole_lines(std::string& unfinished, std::string_view piece) {
  std::vector<std::string> lines;
  unfinished += piece;
  for (std::size_t end = 0; (end = unfinished.find('\n')) != std::string::npos; unfinished.erase(0, end + 1)) {
    lines.push_back(unfinished.substr(0, end + 1));
  }
  return lines;
}

}  // namespace

JobRecord::JobRecord(const base::Options& options)
    : several_hosts_(options.several_hosts), timeout_(options.node_timeout_seconds), nodes_(options.nodes) {}

std::string JobRecord::take_output(std::string_view piece) {
  std::string others;
  for (const std::string& line : whole_lines(unfinished_output_, piece)) {
    // Open MPI 5 puts some of its complaints about the start here.
    const bool is_edge = !has_started_ && is_edge_of_banner(line);
    if (is_edge) is_output_in_banner_ = !is_output_in_banner_;
    if (is_edge || is_output_in_banner_) {
      take_log(line);
      continue;
    }
    const std::size_t mark = line.find(kReportMark);
    const std::optional<Report> report = mark == std::string::npos ? std::nullopt : parse_report(line.substr(mark));
    if (report && raw(report->node) < nodes_.size()) take(*report);
    others += report ? line.substr(0, mark) : line;
  }
  return others;
}

void JobRecord::take_log(std::string_view piece) {
  const std::size_t old_size = log_.size();
  for (const std::string& line : whole_lines(unfinished_log_, piece)) {
    if (is_needless_warning(line)) continue;
    if (!is_state_trace(line)) {
      log_ += line;
    } else if (!first_dead_) {
      first_dead_ = traced_death(line);
    }
  }
  is_aborting_ = is_aborting_ || first_dead_ || (log_.size() > old_size && announces_abort(log_));
}

void JobRecord::take(const Report& report) {
  Node& node = nodes_[raw(report.node)];
  if (report.kind == Report::Kind::waiting) {
    node.host = report.text;
    take_beat(node);
  }
  if (report.kind == Report::Kind::started) has_started_ = true;
  if (report.kind == Report::Kind::failed && !failure_) failure_ = report;
  const bool is_daemons = report.kind == Report::Kind::daemon_signalled;
  if (is_daemons || report.kind == Report::Kind::signalled) {
    signals_.push_back({static_cast<std::uint8_t>(report.signal), witness_of(raw(report.node), is_daemons)});
  }
}

// Silence is counted in the other nodes' beats, so no node is blamed for a slow ssh, or a job suspended as a whole.
void JobRecord::take_beat(Node& sender) {
  sender.last_heard = most_beats_ = std::max(most_beats_, ++sender.beats);
  const auto quietest = std::ranges::min_element(nodes_, {}, &Node::last_heard);
  const bool is_overdue = timeout_.count() != 0 && (most_beats_ - quietest->last_heard) * kBeatPeriod > timeout_;
  if (!is_overdue || has_started_ || is_aborting_ || failure_) return;
  failure_ = {Report::Kind::failed, static_cast<NodeId>(quietest - nodes_.begin()),
              fmt::format("is frozen or cut off: it has been silent for {} s while starting (--node-timeout sets this "
                          "limit)",
                          timeout_.count())};
}

std::string JobRecord::name_of(NodeId node, const std::string& host) const {
  const bool has_told = raw(node) < nodes_.size() && !nodes_[raw(node)].host.empty();
  const std::string known = has_told ? nodes_[raw(node)].host : host;
  return fmt::format("node {}{}", raw(node), several_hosts_ && !known.empty() ? " on " + known : "");
}

std::string JobRecord::explain_failure(int mpirun_signal) const {
  const std::optional<Casualty> casualty = find_casualty(log_);
  const std::string details = without_banners(log_);
  // Whatever else went wrong may have followed from such a death.
  if (casualty && casualty->signal != 0) return name_of(*casualty->node, casualty->host) + " " + casualty->fate;
  if (failure_) return name_of(failure_->node) + " " + failure_->text;
  if (casualty && casualty->node) return with_details(name_of(*casualty->node) + " " + casualty->fate, details);
  if (casualty) return fmt::format("host {} {}", casualty->host, casualty->fate);
  if (tells_of_unreachable_host(log_)) {
    return with_details(fmt::format("a host cannot be reached: {}", kHostAdvice), details);
  }
  if (start_limit_seconds_) {
    return with_details(fmt::format("the nodes did not start within {} s{}{}", *start_limit_seconds_,
                                    several_hosts_ ? ": " : "", several_hosts_ ? kHostAdvice : ""),
                        details);
  }
  if (mpirun_signal != 0) return fmt::format("mpirun ended unexpectedly ({})", strsignal(mpirun_signal));
  if (first_dead_ || departed_) return name_of(first_dead_ ? *first_dead_ : *departed_) + " ended unexpectedly";
  return with_details(has_started_ ? "mpirun ended the job:" : "the job could not start:", log_ + unfinished_log_);
}

}  // namespace cojvm::launcher

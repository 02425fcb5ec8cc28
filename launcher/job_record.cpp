#include "launcher/job_record.hpp"

#include <fmt/core.h>

#include <cstring>

namespace cojvm::launcher {
namespace {

constexpr std::string_view kHostAdvice =
    "check that each host is up, lets you in by ssh without a password, has Open MPI, and can connect back to this one";

std::string with_details(const std::string& message, const std::string& details) {
  return details.empty() ? message : message + '\n' + details.substr(0, details.find_last_not_of('\n') + 1);
}

}  // namespace

std::string JobRecord::take_output(std::string_view piece) {
  std::string others;
  unfinished_line_ += piece;
  for (std::size_t end = 0; (end = unfinished_line_.find('\n')) != std::string::npos;) {
    const std::string line = unfinished_line_.substr(0, end + 1);
    unfinished_line_.erase(0, end + 1);
    const std::size_t mark = line.find(kReportMark);
    const std::optional<Report> report = mark == std::string::npos ? std::nullopt : parse_report(line.substr(mark));
    if (report) take(*report);
    others += report ? line.substr(0, mark) : line;
  }
  return others;
}

void JobRecord::take(const Report& report) {
  if (report.kind == Report::Kind::arrived) hosts_[report.node] = report.text;
  if (report.kind == Report::Kind::started) ++started_nodes_;
  if (report.kind == Report::Kind::failed && !failure_) failure_ = report;
}

std::string JobRecord::name_of(NodeId node, const std::string& host) const {
  const std::string known = hosts_.contains(node) ? hosts_.at(node) : host;
  return fmt::format("node {}{}", raw(node), several_hosts_ && !known.empty() ? " on " + known : "");
}

std::string JobRecord::explain_failure(const std::string& mpirun_log, int mpirun_signal) const {
  const std::optional<Casualty> casualty = find_casualty(mpirun_log);
  const std::string details = without_banners(mpirun_log);
  // Whatever else went wrong may have followed from such a death.
  if (casualty && casualty->signal != 0) return name_of(*casualty->node, casualty->host) + " " + casualty->fate;
  if (failure_) return name_of(failure_->node) + " " + failure_->text;
  if (casualty && casualty->node) return with_details(name_of(*casualty->node) + " " + casualty->fate, details);
  if (casualty) return fmt::format("host {} {}", casualty->host, casualty->fate);
  if (tells_of_unreachable_host(mpirun_log)) {
    return with_details(fmt::format("a host cannot be reached: {}", kHostAdvice), details);
  }
  if (start_limit_seconds_) {
    return with_details(fmt::format("the nodes did not start within {} s{}{}", *start_limit_seconds_,
                                    several_hosts_ ? ": " : "", several_hosts_ ? kHostAdvice : ""),
                        details);
  }
  if (mpirun_signal != 0) return fmt::format("mpirun ended unexpectedly ({})", strsignal(mpirun_signal));
  if (departed_) return name_of(*departed_) + " ended unexpectedly";
  // It can hang before it names the node, if the death interrupted a node's first contact with it.
  if (announces_abort(mpirun_log)) return "a node ended unexpectedly at its start, and mpirun did not say which";
  return with_details(hosts_.empty() ? "the job could not start:" : "mpirun ended the job:", mpirun_log);
}

}  // namespace cojvm::launcher

#pragma once

#include <map>

#include "launcher/mpirun_log.hpp"
#include "launcher/report.hpp"

namespace cojvm::launcher {

/// What the launcher has heard of a job's nodes, and the one message that it makes of that if the job fails.
class JobRecord {
 public:
  explicit JobRecord(bool several_hosts) : several_hosts_(several_hosts) {}

  /// Takes the reports out of the next piece of the nodes' output, and returns the other whole lines.
  std::string take_output(std::string_view piece);
  /// A node on this host has gone. It may only be the first that mpirun ended, after another's death.
  void note_departure(NodeId node) { departed_ = departed_.value_or(node); }
  void note_late_start(unsigned seconds) { start_limit_seconds_ = seconds; }

  unsigned started_nodes() const { return started_nodes_; }
  bool has_failure_report() const { return failure_.has_value(); }

  /// `mpirun_signal` is the one that ended mpirun, unless the launcher sent it; or zero.
  std::string explain_failure(const std::string& mpirun_log, int mpirun_signal) const;

 private:
  void take(const Report& report);
  std::string name_of(NodeId node, const std::string& host = {}) const;

  bool several_hosts_;
  std::string unfinished_line_;
  std::map<NodeId, std::string> hosts_;
  unsigned started_nodes_ = 0;
  std::optional<Report> failure_;
  std::optional<NodeId> departed_;
  std::optional<unsigned> start_limit_seconds_;
};

}  // namespace cojvm::launcher

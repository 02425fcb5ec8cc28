#pragma once

#include <utility>
#include <vector>

#include "base/options.hpp"
#include "launcher/job_signals.hpp"
#include "launcher/mpirun_log.hpp"
#include "launcher/report.hpp"

namespace cojvm::launcher {

/// What the launcher has heard of a job's nodes, and the one message that it makes of that if the job fails.
class JobRecord {
 public:
  explicit JobRecord(const base::Options& options);

  /// Takes the reports out of the next piece of the nodes' output, and returns the other whole lines.
  std::string take_output(std::string_view piece);
  /// Takes the next piece of mpirun's standard error.
  void take_log(std::string_view piece);
  /// A node on this host has gone. It may only be the first that mpirun ended, after another's death.
  void note_departure(NodeId node) { departed_ = departed_.value_or(node); }
  void note_late_start(unsigned seconds) { start_limit_seconds_ = seconds; }

  /// Those that nodes have reported since the last call.
  std::vector<RelayedSignal> take_signals() { return std::exchange(signals_, {}); }

  /// Without the trace of states.
  const std::string& log() const { return log_; }
  bool has_started() const { return has_started_; }
  /// Whether a node has given up, or has been found frozen.
  bool has_failure() const { return failure_.has_value(); }
  /// Whether mpirun is giving the job up. It does not always exit then.
  bool is_aborting() const { return is_aborting_; }

  /// `mpirun_signal` is the one that ended mpirun, unless the launcher sent it; or zero.
  std::string explain_failure(int mpirun_signal) const;

 private:
  struct Node {
    std::string host;
    unsigned beats = 0;
    unsigned last_heard = 0;  ///< The value of most_beats_ at its last beat.
  };

  void take(const Report& report);
  void take_beat(Node& sender);
  std::string name_of(NodeId node, const std::string& host = {}) const;

  bool several_hosts_;
  std::chrono::seconds timeout_;
  std::string unfinished_output_;
  std::string unfinished_log_;
  std::string log_;
  std::vector<Node> nodes_;
  std::vector<RelayedSignal> signals_;
  unsigned most_beats_ = 0;
  bool is_output_in_banner_ = false;
  bool has_started_ = false;
  bool is_aborting_ = false;
  std::optional<Report> failure_;
  std::optional<NodeId> first_dead_;
  std::optional<NodeId> departed_;
  std::optional<unsigned> start_limit_seconds_;
};

}  // namespace cojvm::launcher

#pragma once

#include <vector>

#include "base/ids.hpp"
#include "base/wire.hpp"
#include "dsm/job_secret.hpp"
#include "dsm/survey.hpp"

namespace cojvm::dsm {

/// The Open MPI job, which lives only until the nodes know each other's addresses.
class WireUp {
 public:
  /// Initialises MPI unless the program has done so.
  explicit WireUp(unsigned nodes);
  ~WireUp();
  WireUp(const WireUp&) = delete;
  WireUp& operator=(const WireUp&) = delete;

  NodeId self() const { return self_; }
  /// Collective: every node's contribution, by node.
  std::vector<base::Bytes> gather(base::ByteView mine) const;
  /// Collective.
  Survey survey() const;
  /// Collective: a new one, the same on all nodes.
  JobSecret agree_on_secret() const;

 private:
  unsigned nodes_;
  NodeId self_{};
};

}  // namespace cojvm::dsm

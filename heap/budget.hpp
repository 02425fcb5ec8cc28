#pragma once

#include <vector>

#include "base/options.hpp"
#include "heap/messages.hpp"

namespace cojvm::heap {

/// How much the cluster may allocate before it collects again.
std::uint64_t allowance_after(const base::Options& options, std::uint64_t live_bytes);

/// The first node's account of -Xmx. It lends memory to the nodes in portions, and orders a collection when the
/// allowance is spent. Calls must not overlap.
class Budget {
 public:
  /// The caller passes these on, answers first.
  struct Decisions {
    std::vector<std::pair<NodeId, Answer>> answers;
    bool collect = false;
    SoftReferences soft_references = SoftReferences::keep;
  };

  explicit Budget(const base::Options& options);

  Decisions on_request(NodeId from, Request request);
  /// A collection takes back all that the nodes had not used.
  Decisions on_collected(std::uint64_t live_bytes);

 private:
  struct Waiter {
    NodeId node;
    Request request;
    bool saw_start = false;  ///< The collection under way began after this request.
  };

  void start_collection(SoftReferences soft_references, Decisions& decisions);
  void set_allowance(std::uint64_t bytes);

  base::Options options_;
  std::uint64_t remaining_ = 0;
  std::uint64_t portion_ = 0;
  bool collecting_ = false;
  SoftReferences soft_references_ = SoftReferences::keep;
  std::vector<Waiter> waiters_;
};

}  // namespace cojvm::heap

#pragma once

#include <vector>

#include "base/options.hpp"
#include "heap/messages.hpp"

namespace cojvm::heap {

/// The first node's account of -Xmx. It lends memory to the nodes in portions, and orders the collections of the
/// whole cluster. Calls must not overlap.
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
  /// Makes sure that there will be more collections than a node has seen.
  Decisions on_suggestion(std::uint64_t collections_seen);
  /// A collection takes back all that the nodes had not used.
  Decisions on_collected(std::uint64_t live_bytes);

 private:
  struct Waiter {
    NodeId node;
    Request request;
    bool saw_start = false;  ///< The collection under way began after this request.
  };

  void start_collection(SoftReferences soft_references, Decisions& decisions);
  void set_remaining(std::uint64_t bytes);

  std::uint64_t max_bytes_;
  unsigned nodes_;
  std::uint64_t started_ = 0;
  bool is_suggested_ = false;
  std::uint64_t remaining_ = 0;
  std::uint64_t portion_ = 0;
  bool collecting_ = false;
  SoftReferences soft_references_ = SoftReferences::keep;
  std::vector<Waiter> waiters_;
};

}  // namespace cojvm::heap

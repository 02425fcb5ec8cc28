#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "dsm/messenger.hpp"
#include "threads/scheduler.hpp"

namespace cojvm::heap {

/// Lock-step rounds among the nodes' collector threads. In a round every node sends every other one message, so a round
/// is also a barrier, and ends only after all that was sent before it has been handled.
class Exchange {
 public:
  using Words = std::vector<std::uint64_t>;
  struct Result {
    std::vector<Words> words;  ///< By sender, this node included.
    std::uint64_t sum = 0;     ///< Of every node's `term`.
  };

  Exchange(dsm::Messenger& node, threads::Scheduler& scheduler)
      : node_(node), completed_(scheduler), inboxes_(node.node_count()) {}

  /// `words` is by receiver, or empty if there is nothing to say.
  Result round(std::vector<Words> words, std::uint64_t term, dsm::Ordering ordering = dsm::Ordering::plain);
  void on_message(NodeId from, base::WireReader& in);

 private:
  struct Part {
    std::uint64_t term;
    Words words;
  };

  dsm::Messenger& node_;
  std::mutex mutex_;
  threads::Condition completed_;
  std::vector<std::deque<Part>> inboxes_;
};

}  // namespace cojvm::heap

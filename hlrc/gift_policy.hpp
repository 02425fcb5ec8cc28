#pragma once

#include <algorithm>
#include <array>

#include "hlrc/types.hpp"

namespace cojvm::hlrc {

/// At a manager: guesses which nodes are walking a read-mostly structure. Such a node keeps asking to read tokens that
/// nobody else has asked for. A gift that a writer has to take back counts against it.
class GiftPolicy {
 public:
  explicit GiftPolicy(int deserving_score = 48) : deserving_score_(deserving_score) {}

  void on_first_read(NodeId reader) { scores_[raw(reader)] = std::min(scores_[raw(reader)] + 1, kHighestScore); }
  void on_gift_recalled(NodeId reader) { scores_[raw(reader)] = std::max(scores_[raw(reader)] - 1, 0); }
  bool deserves_gifts(NodeId reader) const { return scores_[raw(reader)] >= deserving_score_; }

 private:
  static constexpr int kHighestScore = 256;

  int deserving_score_;
  std::array<int, kMaxNodes> scores_{};
};

}  // namespace cojvm::hlrc

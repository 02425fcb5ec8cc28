#pragma once

#include <chrono>
#include <map>

namespace cojvm::vm::jdk {

/// A scheduler sends one signal to any number of a job's processes, and each passes it on. The program should get it
/// once, and yet get every signal that is sent to one process again and again. So it gets as many as the busiest
/// witness has seen, and the counts start over after a pause.
class SignalEchoes {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kPause{5};

  bool is_news(int signal, unsigned witness, Clock::time_point now) {
    Burst& burst = bursts_[signal];
    if (now - burst.last_seen > kPause) burst = {};
    burst.last_seen = now;
    if (++burst.seen_by[witness] <= burst.delivered) return false;
    ++burst.delivered;
    return true;
  }

 private:
  struct Burst {
    Clock::time_point last_seen;
    std::map<unsigned, unsigned> seen_by;
    unsigned delivered = 0;
  };

  std::map<int, Burst> bursts_;
};

}  // namespace cojvm::vm::jdk

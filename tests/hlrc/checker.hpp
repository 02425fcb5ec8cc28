#pragma once

#include <cstdint>
#include <map>
#include <stdexcept>
#include <vector>

namespace cojvm::test {

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// For each thread, how many of its steps happen before some point.
struct Clock {
  std::vector<std::uint32_t> steps;

  void join(const Clock& other);
};

/// Judges a run's reads by the Java memory model's happens-before rule. It knows nothing of the protocol.
class Checker {
 public:
  using Location = std::uint64_t;

  explicit Checker(unsigned threads) : clocks_(threads, Clock{std::vector<std::uint32_t>(threads)}) {}

  void write(unsigned thread, Location location, std::uint64_t value);
  /// Throws unless the value is that of a write, or the initial zero, which no other write hides from the thread.
  /// Returns what happened before that write, if the value tells which write it was.
  const Clock* read(unsigned thread, Location location, std::uint64_t value) const;
  /// Throws unless the value is that of the last write in real time.
  void read_latest(unsigned thread, Location location, std::uint64_t value) const;

  void release(unsigned thread, Clock& into) const { into.join(clocks_[thread]); }
  void acquire(unsigned thread, const Clock& from) { clocks_[thread].join(from); }

 private:
  struct Write {
    unsigned thread;
    std::uint64_t value;
    Clock clock;

    bool happens_before(const Clock& other) const { return other.steps[thread] >= clock.steps[thread]; }
  };

  std::vector<Clock> clocks_;
  std::map<Location, std::vector<Write>> writes_;
};

}  // namespace cojvm::test

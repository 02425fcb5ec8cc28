#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cojvm::heap {

/// The collector's thread and its helpers, which start when they are first needed.
class Team {
 public:
  explicit Team(unsigned cores);
  ~Team();

  unsigned size() const { return size_; }
  /// Starts the helpers that are missing, as far as the system has threads to give. Returns how many members there are.
  unsigned assemble();
  /// Runs `task` once for each of those members; the caller is member zero. Returns when all have finished.
  void run(const std::function<void(unsigned member)>& task);

 private:
  void help(unsigned member, std::uint64_t tasks_done);

  unsigned size_;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  const std::function<void(unsigned)>* task_ = nullptr;
  std::uint64_t tasks_ = 0;
  unsigned busy_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> helpers_;
};

}  // namespace cojvm::heap

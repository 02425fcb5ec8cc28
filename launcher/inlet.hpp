#pragma once

#include <string>

namespace cojvm::launcher {

/// The launcher's end of a pipe from a child.
class Inlet {
 public:
  Inlet();
  ~Inlet();
  Inlet(const Inlet&) = delete;
  Inlet& operator=(const Inlet&) = delete;

  /// After a fork, each side calls one of these.
  void connect_in_child(int stream) const;
  void connect_in_parent();

  /// For poll; negative once the pipe has ended.
  int descriptor() const { return read_end_; }
  /// What has arrived so far.
  std::string take();

 private:
  int read_end_;
  int write_end_;
};

}  // namespace cojvm::launcher

#pragma once

#include <sys/types.h>

#include <filesystem>

namespace cojvm::launcher {

/// Removes a job's folder at the end. A process of its own stands by in case the launcher is killed, and then also ends
/// mpirun, which can hang when it is stopped while nodes are starting.
class Janitor {
 public:
  /// The folder may be empty, for none.
  Janitor(pid_t mpirun, std::filesystem::path folder);
  ~Janitor();
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;

 private:
  [[noreturn]] void stand_by(pid_t launcher, pid_t mpirun) const;
  void remove_folder() const;

  std::filesystem::path folder_;
  pid_t process_;
};

}  // namespace cojvm::launcher

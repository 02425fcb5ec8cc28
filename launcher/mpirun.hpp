#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "launcher/command_line.hpp"
#include "launcher/inlet.hpp"
#include "launcher/janitor.hpp"

namespace cojvm::launcher {

/// The mpirun process of one job. It ends when the launcher does.
class Mpirun {
 public:
  /// Runs `node_command` for each node, with the signal mask `mask`. `prefix` holds CoJVM's bin/ and lib/.
  Mpirun(const Command& command, const std::vector<std::string>& node_command, const std::filesystem::path& prefix,
         const sigset_t& mask);

  pid_t process() const { return process_; }
  /// Asks it to end the job.
  void stop() const;
  /// The nodes' standard output.
  Inlet& output() { return output_; }
  /// The standard error of mpirun, ssh, and nodes that are still starting.
  Inlet& log() { return log_; }

 private:
  Inlet output_;
  Inlet log_;
  std::optional<Janitor> janitor_;
  pid_t process_ = 0;
  int stop_signal_ = SIGTERM;
};

}  // namespace cojvm::launcher

#pragma once

// A user or a scheduler may send a signal to any of a job's processes, or to all. It is always meant for the program:
//
//     mpirun, Open MPI's daemons --kRelaySignal--> a node --report--> the launcher --link--> the first node
//
// signal_shield.cpp does the first step, and keeps those programs from ending the job before its shutdown hooks have.

#include <array>
#include <csignal>
#include <cstdint>

namespace cojvm::launcher {

inline constexpr std::array kProgramSignals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

/// Does to a shielded process what SIGTERM would have done.
inline constexpr int kStopSignal = NSIG - 1;
/// From a shielded process to its node, with the signal that it has received as the value.
inline constexpr int kRelaySignal = NSIG - 2;
/// From a node to its parent, to ask for those. A parent without the shield ignores it.
inline constexpr int kEnlistSignal = SIGWINCH;

/// From the launcher to the first node.
struct RelayedSignal {
  std::uint8_t number;
  std::uint8_t witness;  ///< Stands for the process that received it. Zero is the first node itself.
};

inline constexpr std::uint8_t kLauncherAsWitness = 1;
constexpr std::uint8_t witness_of(unsigned node, bool is_its_daemon) { return 2 + 2 * node + (is_its_daemon ? 1 : 0); }

}  // namespace cojvm::launcher

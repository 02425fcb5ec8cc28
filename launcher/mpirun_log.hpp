#pragma once

// Only mpirun knows how a process on another host ended, and it says so only in prose. This reads that of
// Open MPI 4 and 5.

#include <optional>
#include <string>

#include "base/ids.hpp"

namespace cojvm::launcher {

inline constexpr int kSignalStatusBase = 128;

struct Casualty {
  std::optional<NodeId> node;
  std::string host;  ///< Empty if the log does not say.
  int signal = 0;    ///< That ended the node, if one did.
  int status = 1;    ///< For the launcher to exit with.
  std::string fate;  ///< Goes on from the name of the node or host, to make a sentence.
};

/// The first node or host that mpirun lost, if the log tells.
std::optional<Casualty> find_casualty(const std::string& log);

/// mpirun is asked to trace its processes' states, because it can hang before its last words, which name the casualty,
/// if a death interrupts a node's first contact with it.
bool is_state_trace(const std::string& line);
/// The node whose death such a line records.
std::optional<NodeId> traced_death(const std::string& line);

/// mpirun and the ssh that it starts both set the child's process group, and mpirun warns if the child was quicker.
bool is_needless_warning(const std::string& line);

/// Whether mpirun has said that it gives the job up.
bool announces_abort(const std::string& log);

bool tells_of_unreachable_host(const std::string& log);

bool is_edge_of_banner(const std::string& line);
/// The lines that are not Open MPI's boxed advice: ssh's, say, or the dynamic loader's.
std::string without_banners(const std::string& log);

}  // namespace cojvm::launcher

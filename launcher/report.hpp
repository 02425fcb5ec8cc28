#pragma once

// What nodes tell cojvm-launch. A report is a marked line on the standard output that mpirun gave the node, since that
// reaches the launcher from every host.

#include <chrono>
#include <optional>
#include <string>

#include "base/ids.hpp"

namespace cojvm::launcher {

inline constexpr char kReportMark = '\x1e';
inline constexpr std::chrono::milliseconds kBeatPeriod{200};

struct Report {
  enum class Kind : std::uint8_t {
    waiting,  ///< Sent every kBeatPeriod until the node has started. The text is its host's name.
    started,  ///< The nodes have met, and watch each other from now on.
    failed,   ///< The text goes on from the node's name, to make a sentence.
    signalled,
    daemon_signalled,  ///< Its parent, which is mpirun on the first host.
  };
  Kind kind = Kind::waiting;
  NodeId node{};
  std::string text;
  int signal = 0;
};

std::string to_line(const Report& report);
/// Takes a line from its mark on.
std::optional<Report> parse_report(std::string_view line);

}  // namespace cojvm::launcher

#pragma once

// What nodes tell cojvm-launch. A report is a marked line on the standard output that mpirun gave the node, since that
// reaches the launcher from every host.

#include <optional>
#include <string>

#include "base/ids.hpp"

namespace cojvm::launcher {

inline constexpr char kReportMark = '\x1e';

struct Report {
  enum class Kind : std::uint8_t {
    arrived,  ///< The text is the node's host name.
    started,  ///< The nodes have met, and watch each other from now on.
    failed,   ///< The text goes on from the node's name, to make a sentence.
  };
  Kind kind = Kind::arrived;
  NodeId node{};
  std::string text;
};

std::string to_line(const Report& report);
/// Takes a line from its mark on.
std::optional<Report> parse_report(std::string_view line);

}  // namespace cojvm::launcher

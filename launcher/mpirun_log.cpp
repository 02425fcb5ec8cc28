#include "launcher/mpirun_log.hpp"

#include <fmt/core.h>

#include <cstring>
#include <regex>
#include <sstream>

namespace cojvm::launcher {

std::optional<Casualty> find_casualty(const std::string& log) {
  if (log.empty()) return std::nullopt;
  std::smatch match;
  const auto says = [&](const char* pattern) { return std::regex_search(log, match, std::regex(pattern)); };
  const auto node_in = [&](int group) { return static_cast<NodeId>(std::stoi(match[group])); };
  if (says(R"(process rank (\d{1,2}) with PID \d+ on node\s+(\S+)\s+exited\s+on\s+signal\s+(\d{1,2}))")) {
    const int signal = std::stoi(match[3]);
    return Casualty{node_in(1), match[2], signal, kSignalStatusBase + signal,
                    fmt::format("ended unexpectedly ({})", strsignal(signal))};
  }
  if (says(R"(Process name: \[\S+,(\d{1,2})\]\s+Exit code:\s+([1-9]\d{0,2}))")) {
    return Casualty{.node = node_in(1),
                    .status = std::stoi(match[2]),
                    .fate = fmt::format("ended unexpectedly (status {})", match.str(2))};
  }
  if (says(R"(Remote daemon: \S+ on node (\S+))")) {
    return Casualty{.host = match[1], .fate = "was lost: it is down or cut off, or Open MPI's daemon there was killed"};
  }
  if (says(R"(Executable: (.+)\n *Node: (\S+))")) {
    return Casualty{.host = match[2],
                    .fate = fmt::format("cannot run {}: install CoJVM at the same path on every host", match.str(1))};
  }
  return std::nullopt;
}

bool is_state_trace(const std::string& line) {
  return line.find("] ACTIVATE ") != std::string::npos || line.find("] ACTIVATING ") != std::string::npos;
}

std::optional<NodeId> traced_death(const std::string& line) {
  const auto has = [&](const char* state) { return line.find(state) != std::string::npos; };
  std::smatch match;
  if (!(has("STATE ABORTED BY SIGNAL") || has("STATE EXITED WITH NON-ZERO STATUS")) ||
      !std::regex_search(line, match, std::regex(R"(ACTIVATE PROC \[(?:\[\d+,1\]|\S+@1),(\d{1,2})\])"))) {
    return std::nullopt;
  }
  return static_cast<NodeId>(std::stoi(match[1]));
}

bool is_needless_warning(const std::string& line) { return line.find(": Warning: setpgid(") != std::string::npos; }

bool announces_abort(const std::string& log) {
  return log.find("the job has been aborted") != std::string::npos || tells_of_unreachable_host(log) ||
         find_casualty(log);
}

bool tells_of_unreachable_host(const std::string& log) {
  return log.find("unable to reliably start") != std::string::npos ||
         log.find("A daemon failed to report back") != std::string::npos;
}

bool is_edge_of_banner(const std::string& line) { return line.starts_with("--------------------"); }

std::string without_banners(const std::string& log) {
  std::string rest;
  std::istringstream lines(log);
  bool in_banner = false;
  for (std::string line; std::getline(lines, line);) {
    if (is_edge_of_banner(line)) {
      in_banner = !in_banner;
    } else if (!in_banner && !line.empty()) {
      rest += line + '\n';
    }
  }
  return rest;
}

}  // namespace cojvm::launcher

#include "vm/diagnosis/statistics_table.hpp"

#include <fmt/core.h>

namespace cojvm::vm {
namespace {

std::string cell(const Json& number) {
  return number.is_number_float() ? fmt::format(" {:>12.3f}", number.get<double>())
                                  : fmt::format(" {:>12}", number.get<std::uint64_t>());
}

/// A column for each node. Times that are counters too appear only in seconds.
std::string by_node(std::string_view title, const Json& nodes) {
  std::string table = fmt::format("{:<30}", title);
  for (std::size_t node = 0; node < nodes.size(); ++node) table += fmt::format(" {:>12}", fmt::format("node {}", node));
  for (const auto& [name, value] : nodes[0].items()) {
    if (name.ends_with("seconds")) continue;
    table += fmt::format("\n  {:<28}", name);
    for (const Json& node : nodes) table += cell(node.at(name));
  }
  return table + '\n';
}

std::string ranking(std::string_view title, const Json& entries) {
  if (entries.empty()) return {};
  std::string table = fmt::format("\n{}\n {:>12} {:>12} {:>12} {:>12}\n", title, "seconds", "page_faults", "lock_waits",
                                  "remote_calls");
  for (const Json& entry : entries) {
    table +=
        fmt::format("{}{}{}{}  {}\n", cell(entry.at("seconds")), cell(entry.at("page_faults")),
                    cell(entry.at("lock_waits")), cell(entry.at("remote_calls")), entry.at("name").get<std::string>());
  }
  return table;
}

std::string move_lines(const Json& moves) {
  if (moves.empty()) return {};
  std::string table = fmt::format("\nThreads that were told to move\n {:>12} {:>12} {:>12} {:>12} {:>12}\n",
                                  "at second", "nodes", "because it", "computing", "delayed");
  for (const Json& move : moves) {
    const std::string way = fmt::format("{} to {}", move.at("from").get<unsigned>(), move.at("to").get<unsigned>());
    table += fmt::format("{} {:>12} {:>12} {:>11.0f}% {:>11.0f}%  {}\n", cell(move.at("seconds")), way,
                         move.at("reason").get<std::string>(), 100 * move.at("computing").get<double>(),
                         100 * move.at("delayed").get<double>(), move.at("thread").get<std::string>());
  }
  return table;
}

std::string region_lines(const Json& regions) {
  std::string lines;
  for (const Json& region : regions) {
    lines += "\nregion " + region.at("name").get<std::string>();
    for (const auto& [key, value] : region.items()) {
      if (key != "name") lines += fmt::format(" {}={}", key, text_of(value));
    }
  }
  return lines.empty() ? lines : lines + '\n';
}

}  // namespace

std::string statistics_table(const Json& report) {
  const Json& traffic = report.at("traffic");
  return by_node("Counters", report.at("nodes")) + '\n' + by_node("Seconds, over all threads", report.at("time")) +
         ranking("Classes whose objects cost most page faults", traffic.at("classes")) +
         ranking("Locks and volatiles that cost most waiting", traffic.at("locks")) +
         ranking("Natives that cost most in calls to other nodes", traffic.at("calls")) +
         ranking("Source lines that cost most of all three", traffic.at("lines")) + move_lines(report.at("moves")) +
         region_lines(report.at("regions"));
}

}  // namespace cojvm::vm

#include "vm/cluster/statistics.hpp"

#include <sys/resource.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/counters.hpp"
#include "vm/cluster/calls.hpp"
#include "vm/regions.hpp"

namespace cojvm::vm {
namespace {

using nlohmann::json;

std::string text_of(const json& value, int indent = -1) {
  return value.dump(indent, ' ', false, json::error_handler_t::replace);
}

std::string node_statistics(JavaThread& /*thread*/) {
  const json regions = the_vm.regions == nullptr ? json::array() : json::parse(the_vm.regions->statistics_json());
  json counters = base::Counter::snapshot();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  counters["peak_memory_kilobytes"] = usage.ru_maxrss;
  return text_of({{"counters", counters}, {"regions", regions}});
}

/// Threads on several nodes may have entered one region. A report of a kernel tells more than one of a plain loop.
void merge_region(json& regions, const json& region) {
  const auto same =
      std::ranges::find_if(regions, [&](const json& other) { return other.at("name") == region.at("name"); });
  if (same == regions.end()) {
    regions.push_back(region);
  } else if (same->at("backend") == "sequential") {
    *same = region;
  }
}

json gather(JavaThread& thread) {
  json report{{"nodes", json::array()}, {"regions", json::array()}};
  for (unsigned node = 0; node < the_vm.node->node_count(); ++node) {
    const json part = json::parse(on_node<&node_statistics>(thread, static_cast<NodeId>(node)));
    report["nodes"].push_back(part.at("counters"));
    for (const json& region : part.at("regions")) merge_region(report["regions"], region);
  }
  return report;
}

void print_table(const json& report) {
  const json& nodes = report.at("nodes");
  std::string table = fmt::format("{:<28}", "node");
  for (std::size_t node = 0; node < nodes.size(); ++node) table += fmt::format(" {:>12}", node);
  for (const auto& [name, value] : nodes[0].items()) {
    table += fmt::format("\n{:<28}", name);
    for (const json& node : nodes) table += fmt::format(" {:>12}", node.at(name).get<std::uint64_t>());
  }
  for (const json& region : report.at("regions")) {
    table += "\nregion " + region.at("name").get<std::string>();
    for (const auto& [key, value] : region.items()) {
      if (key != "name") table += fmt::format(" {}={}", key, text_of(value));
    }
  }
  fmt::print(stderr, "{}\n", table);
}

void report_statistics(JavaThread& thread) {
  const base::Options& options = *the_vm.options;
  if (!options.print_stats && options.stats_file.empty()) return;
  const json report = gather(thread);
  if (options.stats_file.empty()) return print_table(report);
  std::ofstream file(options.stats_file);
  file << text_of(report, 2) << std::endl;  // NOLINT(performance-avoid-endl): the flush shows a full disk.
  if (file) return;
  fmt::print(stderr, "cojvm: cannot write the statistics to {}: {}\n", options.stats_file, std::strerror(errno));
  print_table(report);
}

}  // namespace

void halt_cluster(JavaThread& thread, std::int32_t status) {
  report_statistics(thread);
  thread.blocked([&] { the_vm.node->exit_cluster(status); });
  __builtin_unreachable();
}

}  // namespace cojvm::vm

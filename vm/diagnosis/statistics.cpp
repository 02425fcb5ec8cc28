#include "vm/diagnosis/statistics.hpp"

#include <sys/resource.h>

#include <cstring>
#include <fstream>

#include "base/counters.hpp"
#include "vm/diagnosis/statistics_table.hpp"
#include "vm/diagnosis/traffic_report.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/placement/placer.hpp"
#include "vm/runtime/regions.hpp"

namespace cojvm::vm {
namespace {

using Clock = std::chrono::steady_clock;

const Clock::time_point kNodeStart = Clock::now();

double seconds_in(const timeval& time) { return time.tv_sec + time.tv_usec / 1e6; }

/// In seconds: the process's times, and every counter that has a unit of time.
Json time_breakdown(const Json& counters, const rusage& usage) {
  Json seconds{{"elapsed", std::chrono::duration<double>(Clock::now() - kNodeStart).count()},
               {"cpu_user", seconds_in(usage.ru_utime)},
               {"cpu_system", seconds_in(usage.ru_stime)}};
  for (const auto& [name, value] : counters.items()) {
    const std::string subject = name.substr(0, name.rfind('_'));
    if (name.ends_with("_nanoseconds")) seconds[subject] = value.get<double>() / 1e9;
    if (name.ends_with("_microseconds")) seconds[subject] = value.get<double>() / 1e6;
  }
  return seconds;
}

std::string node_statistics(JavaThread& /*thread*/) {
  const Json regions = the_vm.regions == nullptr ? Json::array() : Json::parse(the_vm.regions->statistics_json());
  Json counters = base::Counter::snapshot();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  counters["peak_memory_kilobytes"] = usage.ru_maxrss;
  return text_of({{"counters", counters}, {"time", time_breakdown(counters, usage)}, {"regions", regions}});
}

/// Threads on several nodes may have entered one region. A report of a kernel tells more than one of a plain loop.
void merge_region(Json& regions, const Json& region) {
  const auto same =
      std::ranges::find_if(regions, [&](const Json& other) { return other.at("name") == region.at("name"); });
  if (same == regions.end()) {
    regions.push_back(region);
  } else if (same->at("backend") == "sequential" && region.at("entries") != 0) {
    *same = region;
  }
}

Json report_moves() {
  constexpr std::array kReasons{"talks", "computes", "stress"};
  Json moves = Json::array();
  for (const LoggedMove& move : logged_moves()) {
    moves.push_back({{"seconds", move.seconds},
                     {"thread", move.thread_name},
                     {"from", raw(move.from)},
                     {"to", raw(move.to)},
                     {"reason", kReasons[raw(move.reason)]},
                     {"computing", move.computing},
                     {"delayed", move.delayed}});
  }
  return moves;
}

Json gather(JavaThread& thread) {
  Json report{{"nodes", Json::array()}, {"time", Json::array()}, {"regions", Json::array()}};
  for (unsigned node = 0; node < the_vm.node->node_count(); ++node) {
    const Json part = Json::parse(on_node<&node_statistics>(thread, static_cast<NodeId>(node)));
    report["nodes"].push_back(part.at("counters"));
    report["time"].push_back(part.at("time"));
    for (const Json& region : part.at("regions")) merge_region(report["regions"], region);
  }
  return report;
}

}  // namespace

std::string statistics_so_far(JavaThread& thread) { return text_of(gather(thread)); }

void report_statistics(JavaThread& thread) {
  const std::string& path = the_vm.options->stats_file;
  Json report = gather(thread);
  report["traffic"] = report_traffic(thread);
  report["moves"] = report_moves();
  if (!path.empty()) {
    std::ofstream file(path);
    file << text_of(report, 2) << '\n' << std::flush;
    if (file && !the_vm.options->print_stats) return;
    if (!file) fmt::print(stderr, "cojvm: cannot write the statistics to {}: {}\n", path, std::strerror(errno));
  }
  fmt::print(stderr, "{}", statistics_table(report));
}

}  // namespace cojvm::vm

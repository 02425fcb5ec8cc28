#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace cojvm::base {

enum class LaunchMode : std::uint8_t { main_class, jar, source_file };
enum class ParallelMode : std::uint8_t { automatic, cuda, host, off };
enum class PlacementMode : std::uint8_t { automatic, spread };

struct AssertionRule {
  std::string scope;  ///< A class, a package ending in "...", or empty for all but the JDK's classes.
  bool enabled = true;
};

/// Settings that make rare paths common, for tests.
struct StressOptions {
  bool collect_often = false;
  bool compile_at_once = false;
  bool tiny_page_cache = false;
  bool delay_messages = false;
  bool simulated_gpu = false;
  bool move_threads = false;
  /// These two compile at once as well, but stop at that tier.
  bool baseline_only = false;
  bool quick_only = false;

  bool compiles_early() const { return compile_at_once || baseline_only || quick_only; }
};

/// The launcher's decisions, the same on every node. A new field must also be listed in launcher/handover.cpp.
struct Options {
  unsigned nodes = 1;
  bool several_hosts = false;  ///< Otherwise the nodes keep to shared memory and the loopback interface.
  /// A socket to cojvm-launch that takes the exit status, or -1. Each node process fills in its own.
  int launcher_socket = -1;
  std::string java_home;

  LaunchMode launch_mode = LaunchMode::main_class;
  std::string main;  ///< The class name, jar or source file.
  std::vector<std::string> arguments;
  std::string class_path;  ///< Wildcards expanded; the jar itself with -jar. Without cojvm.jar.
  std::string api_jar;     ///< cojvm.jar.
  /// -D settings in order, and the module options as the jdk.module.* properties that the JDK expects.
  std::vector<std::pair<std::string, std::string>> properties;
  std::vector<std::string> vm_arguments;  ///< The options as typed, for RuntimeMXBean.
  std::vector<AssertionRule> assertions;
  bool system_assertions = false;

  std::uint64_t max_heap_bytes = 0;  ///< For the whole cluster.
  std::uint64_t initial_heap_bytes = 0;
  std::uint64_t cache_bytes = 0;  ///< For each node's copies of other nodes' pages. Zero: no limit.
  std::uint64_t stack_bytes = 1 << 20;
  bool interpret_only = false;
  PlacementMode placement = PlacementMode::automatic;

  ParallelMode parallel = ParallelMode::automatic;
  std::uint64_t gpu_memory_bytes = 0;  ///< Zero: what the device has.
  bool print_kernels = false;
  bool print_compilation = false;

  bool print_stats = false;
  std::string stats_file;
  std::string trace_file;
  bool check_hosts = false;  ///< Report on the hosts, and run no program.
  /// How long a node may stay silent before the job is ended. Zero: for ever.
  unsigned node_timeout_seconds = 30;
  StressOptions stress;
};

}  // namespace cojvm::base

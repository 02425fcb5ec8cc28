#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace cojvm::base {

enum class LaunchMode : std::uint8_t {
  main_class,
  jar,
  source_file,
  module,
  // These run no program.
  list_modules,
  describe_module,
  none,
};
enum class ParallelMode : std::uint8_t { automatic, cuda, host, off, check };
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

/// The launcher's decisions, the same on every node. Each field has a row in launcher/option_table.cpp.
struct Options {
  unsigned nodes = 1;
  bool several_hosts = false;  ///< Otherwise the nodes keep to shared memory and the loopback interface.
  /// A socket to cojvm-launch that takes the exit status, or -1. Each node process fills in its own.
  int launcher_socket = -1;
  /// The JDK whose class library runs, and the first number of its version.
  std::string java_home;
  unsigned java_release = 17;
  /// What the program sees as java.home: the same JDK, but with CoJVM as its bin/java.
  std::string drop_in_home;

  LaunchMode launch_mode = LaunchMode::main_class;
  std::string main;  ///< The class name, jar, source file or module.
  std::vector<std::string> arguments;
  std::string class_path;  ///< Wildcards expanded; the jar itself with -jar. Without cojvm.jar.
  std::string api_jar;     ///< cojvm.jar.
  /// -D settings in order, and the module options as the jdk.module.* properties that the JDK expects.
  std::vector<std::pair<std::string, std::string>> properties;
  std::vector<std::string> vm_arguments;  ///< The options as typed, for RuntimeMXBean.
  std::vector<AssertionRule> assertions;
  bool system_assertions = false;
  bool enables_preview = false;
  std::vector<std::string> agents;  ///< Each as JAR or JAR=OPTIONS.
  /// For stderr, before the program starts: -XshowSettings as typed, and the text of -version.
  std::string shown_settings;
  std::string shown_version;
  unsigned processors = 0;          ///< How many the program is told of. Zero: the cluster's cores.
  unsigned max_trace_depth = 1024;  ///< Zero: no limit.
  bool exits_when_out_of_memory = false;
  bool ignores_requests_to_collect = false;
  bool print_collections = false;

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
  std::string profile_file;
  bool check_hosts = false;  ///< Report on the hosts, and run no program.
  /// How long a node may stay silent before the job is ended. Zero: for ever.
  unsigned node_timeout_seconds = 30;
  StressOptions stress;
};

}  // namespace cojvm::base

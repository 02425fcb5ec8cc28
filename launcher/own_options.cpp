#include "launcher/own_options.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "base/ids.hpp"
#include "launcher/command_line.hpp"
#include "launcher/option_values.hpp"

namespace cojvm::launcher {
namespace {

constexpr unsigned kMaxTimeoutSeconds = 86'400;

constexpr std::string_view kDescription = R"(Runs one Java program on one or more nodes.

  cojvm-launch [OPTIONS] Main [arguments]
  cojvm-launch [OPTIONS] -jar app.jar [arguments]
  cojvm-launch [OPTIONS] Main.java [arguments]
  cojvm-launch [OPTIONS] --check
)";

constexpr std::string_view kJavaOptions = R"(Options as in java:
  -cp, -classpath, --class-path PATH    Folders and jars; folder/* means all its jars (default: $CLASSPATH, or .)
  -DNAME=VALUE                          Set a system property
  -ea[:SCOPE], -da[:SCOPE], -esa, -dsa  Enable or disable assertions
  -XmxSIZE, -XmsSIZE                    The largest and the initial heap, for the whole cluster
  -XssSIZE                              The size of a thread's stack
  -Xint                                 Do not compile
  --add-opens, --add-exports, --add-reads, --add-modules VALUE
  @FILE                                 Read more arguments from a file

A SIZE is a number with an optional k, m, g or t. SIGQUIT (Ctrl-\) prints the threads of all nodes.)";

}  // namespace

struct OwnOptions::Table {
  explicit Table(base::Options& options) {
    app.footer(std::string(kJavaOptions));
    app.get_formatter()->column_width(40);
    app.add_flag("--version", choices.wants_version, "Print the versions of CoJVM and its class library");
    app.add_option("-n,--nodes", choices.nodes, "How many nodes (default: 1, or one per host)")
        ->check(CLI::Range(1U, kMaxNodes))
        ->option_text("1..64");
    CLI::Option* hosts =
        app.add_option("--hosts", choices.hosts, "The hosts, this one among them (default: this one, or Slurm's)")
            ->delimiter(',')
            ->option_text("A,B");
    app.add_option("--hostfile", choices.host_file, "The hosts, one per line")->excludes(hosts)->option_text("FILE");
    app.add_option("--node-timeout", options.node_timeout_seconds,
                   fmt::format("End the job if a node is silent this long (default: {}; 0: never)",
                               options.node_timeout_seconds))
        ->check(CLI::Range(0U, kMaxTimeoutSeconds))
        ->option_text("SECONDS");
    app.add_flag("--check", options.check_hosts, "Report on each node's host and link, and run no program");
    app.add_option("--java-home", choices.java_home, "The OpenJDK 17 whose class library to run")
        ->option_text("FOLDER");
    declare_choice("--parallel", "Where @Parallel loops run", options.parallel,
                   {{"auto", base::ParallelMode::automatic},
                    {"cuda", base::ParallelMode::cuda},
                    {"host", base::ParallelMode::host},
                    {"off", base::ParallelMode::off}});
    declare_size("--gpu-memory", "The most device memory that a node may use", options.gpu_memory_bytes);
    declare_size("--cache-memory", "The most memory that a node may use for copies of other nodes' pages",
                 options.cache_bytes);
    app.add_flag("--print-kernels", options.print_kernels, "Report on each @Parallel loop, to stderr");
    app.add_flag("--print-compilation", options.print_compilation, "Report each compiled method, to stderr");
    app.add_flag("--stats", options.print_stats, "Print statistics at exit; --stats=FILE writes them as JSON");
    app.add_option("--trace", options.trace_file, "Write a timeline at exit, in the Chrome trace format")
        ->check([](const std::string& path) { return why_unwritable(path); })
        ->option_text("FILE");
    declare_stress_option(options.stress);
  }

  void declare_size(const std::string& name, const std::string& help, std::uint64_t& bytes) {
    const auto set = [name, &bytes](const std::string& size) { bytes = parse_size(size, name); };
    app.add_option_function<std::string>(name, set, help)->option_text("SIZE");
  }

  template <typename Value>
  void declare_choice(const std::string& name, const std::string& help, Value& value,
                      const std::map<std::string, Value>& values) {
    app.add_option_function<std::string>(
           name, [&value, values](const std::string& key) { value = values.at(key); }, help)
        ->check(CLI::IsMember(values))
        ->option_text(names_in(values, "|"));
  }

  void declare_stress_option(base::StressOptions& stress) {
    const std::map<std::string, bool*> modes{{"collect-often", &stress.collect_often},
                                             {"compile-at-once", &stress.compile_at_once},
                                             {"delay-messages", &stress.delay_messages},
                                             {"simulated-gpu", &stress.simulated_gpu},
                                             {"tiny-page-cache", &stress.tiny_page_cache}};
    const auto enable = [modes](const std::vector<std::string>& names) {
      for (const std::string& name : names) *modes.at(name) = true;
    };
    app.add_option_function<std::vector<std::string>>("--stress", enable, "For tests: " + names_in(modes, ", "))
        ->delimiter(',')
        ->check(CLI::IsMember(modes))
        ->option_text("MODE,...");
  }

  static std::string names_in(const auto& values, const std::string& separator) {
    return CLI::detail::join(values, [](const auto& choice) { return choice.first; }, separator);
  }

  LauncherChoices choices;
  CLI::App app{std::string(kDescription), "cojvm-launch"};
};

OwnOptions::OwnOptions(base::Options& options) : table_(std::make_unique<Table>(options)) {}

OwnOptions::~OwnOptions() = default;

bool OwnOptions::takes_value(const std::string& argument) const {
  const CLI::Option* option = table_->app.get_option_no_throw(argument.substr(0, argument.find('=')));
  if (option == nullptr) throw UsageError(fmt::format("unknown or unsupported option {}", argument));
  return option->get_items_expected_min() != 0;
}

LauncherChoices OwnOptions::parse(std::vector<std::string> arguments) try {
  std::ranges::reverse(arguments);
  table_->app.parse(arguments);
  return table_->choices;
} catch (const CLI::CallForHelp&) {
  return {.help = table_->app.help()};
} catch (const CLI::ParseError& error) {
  throw UsageError(error.what());
}

}  // namespace cojvm::launcher

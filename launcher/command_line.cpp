#include "launcher/command_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <deque>
#include <optional>
#include <utility>

#include "base/ids.hpp"
#include "launcher/argument_file.hpp"
#include "launcher/hosts.hpp"
#include "launcher/jdk.hpp"
#include "launcher/paths.hpp"

namespace cojvm::launcher {
namespace {

constexpr std::uint64_t kMinHeapBytes = 2 << 20;
constexpr std::uint64_t kMinStackBytes = 136 << 10;
constexpr std::uint64_t kMaxStackBytes = 1 << 30;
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

std::uint64_t parse_size(std::string_view text, std::string_view option) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string unit = CLI::detail::to_lower(std::string(end, text.data() + text.size()));
  const std::size_t power = unit.empty() ? 0 : std::string_view("_kmgt").find(unit, 1);
  if (error != std::errc() || unit.size() > 1 || power == std::string_view::npos || number > UINT64_MAX >> 10 * power) {
    throw UsageError(fmt::format("{} needs a size such as 512m or 4g, not '{}'", option, text));
  }
  return number << 10 * power;
}

/// Empty if there is no reason. It is better to know before a long run than after it.
std::string why_unwritable(const std::filesystem::path& file) {
  if (file.empty()) return "the file name is missing";
  std::error_code ignored;
  const bool is_folder = std::filesystem::is_directory(file, ignored);
  const std::filesystem::path needed = std::filesystem::exists(file, ignored) ? file : file.parent_path() / ".";
  if (!is_folder && access(needed.c_str(), W_OK) == 0) return {};
  return fmt::format("cannot write {}: {}", file.string(), std::strerror(is_folder ? EISDIR : errno));
}

/// java's options have forms that CLI11 cannot parse, such as -Xmx1g. They are taken here, and the rest passed on.
class Parser {
 public:
  explicit Parser(const std::vector<std::string>& arguments) : rest_(arguments.begin(), arguments.end()) {
    declare_own_options();
  }

  Command parse(const std::filesystem::path& prefix) {
    while (!rest_.empty() && options().main.empty()) take_argument();
    options().arguments.assign(rest_.begin(), rest_.end());
    try {
      std::ranges::reverse(own_arguments_);
      app_.parse(own_arguments_);
    } catch (const CLI::CallForHelp&) {
      return {.information = app_.help()};
    } catch (const CLI::CallForVersion& version) {
      return {.information = fmt::format("{}\n{}\n", version.what(), describe_class_library(prefix))};
    } catch (const CLI::ParseError& error) {
      throw UsageError(error.what());
    }
    if (options().main.empty() != options().check_hosts) {
      throw UsageError(options().check_hosts ? "--check runs no program" : "name a main class, a jar or a source file");
    }
    settle_nodes();
    settle_sizes();
    settle_paths(prefix);
    return command_;
  }

 private:
  base::Options& options() { return command_.options; }

  void declare_own_options() {
    app_.footer(std::string(kJavaOptions));
    app_.get_formatter()->column_width(40);
    app_.set_version_flag("--version", "CoJVM " COJVM_VERSION " for Java 17");
    app_.add_option("-n,--nodes", nodes_, "How many nodes (default: 1, or one per host)")
        ->check(CLI::Range(1U, kMaxNodes))
        ->option_text("1..64");
    CLI::Option* hosts =
        app_.add_option("--hosts", command_.hosts, "The hosts, this one among them (default: this one, or Slurm's)")
            ->delimiter(',')
            ->option_text("A,B");
    app_.add_option("--hostfile", host_file_, "The hosts, one per line")->excludes(hosts)->option_text("FILE");
    app_.add_option("--node-timeout", options().node_timeout_seconds,
                    fmt::format("End the job if a node is silent this long (default: {}; 0: never)",
                                options().node_timeout_seconds))
        ->check(CLI::Range(0U, kMaxTimeoutSeconds))
        ->option_text("SECONDS");
    app_.add_flag("--check", options().check_hosts, "Report on each node's host and link, and run no program");
    app_.add_option("--java-home", java_home_, "The OpenJDK 17 whose class library to run")->option_text("FOLDER");
    declare_choice("--parallel", "Where @Parallel loops run", options().parallel,
                   {{"auto", base::ParallelMode::automatic},
                    {"cuda", base::ParallelMode::cuda},
                    {"host", base::ParallelMode::host},
                    {"off", base::ParallelMode::off}});
    app_.add_option_function<std::string>(
            "--gpu-memory",
            [this](const std::string& size) { options().gpu_memory_bytes = parse_size(size, "--gpu-memory"); },
            "The most device memory that a node may use")
        ->option_text("SIZE");
    app_.add_option_function<std::string>(
            "--cache-memory",
            [this](const std::string& size) { options().cache_bytes = parse_size(size, "--cache-memory"); },
            "The most memory that a node may use for copies of other nodes' pages")
        ->option_text("SIZE");
    app_.add_flag("--print-kernels", options().print_kernels, "Report on each @Parallel loop, to stderr");
    app_.add_flag("--print-compilation", options().print_compilation, "Report each compiled method, to stderr");
    app_.add_flag("--stats", options().print_stats, "Print statistics at exit; --stats=FILE writes them as JSON");
    app_.add_option("--trace", options().trace_file, "Write a timeline at exit, in the Chrome trace format")
        ->check([](const std::string& path) { return why_unwritable(path); })
        ->option_text("FILE");
    declare_stress_option();
  }

  template <typename Value>
  void declare_choice(const std::string& name, const std::string& help, Value& value,
                      const std::map<std::string, Value>& choices) {
    app_.add_option_function<std::string>(
            name, [&value, choices](const std::string& key) { value = choices.at(key); }, help)
        ->check(CLI::IsMember(choices))
        ->option_text(names_in(choices, "|"));
  }

  void declare_stress_option() {
    base::StressOptions& stress = options().stress;
    const std::map<std::string, bool*> modes{{"collect-often", &stress.collect_often},
                                             {"compile-at-once", &stress.compile_at_once},
                                             {"delay-messages", &stress.delay_messages},
                                             {"simulated-gpu", &stress.simulated_gpu},
                                             {"tiny-page-cache", &stress.tiny_page_cache}};
    const auto enable = [modes](const std::vector<std::string>& names) {
      for (const std::string& name : names) *modes.at(name) = true;
    };
    app_.add_option_function<std::vector<std::string>>("--stress", enable, "For tests: " + names_in(modes, ", "))
        ->delimiter(',')
        ->check(CLI::IsMember(modes))
        ->option_text("MODE,...");
  }

  static std::string names_in(const auto& choices, const std::string& separator) {
    return CLI::detail::join(choices, [](const auto& choice) { return choice.first; }, separator);
  }

  std::string take_front() {
    std::string front = std::move(rest_.front());
    rest_.pop_front();
    files_end_ -= files_end_ > 0;
    return front;
  }

  /// What follows the `=`, or else the next argument.
  std::string take_value(const std::string& argument) {
    if (const std::size_t equals = argument.find('='); equals != std::string::npos) return argument.substr(equals + 1);
    expand_argument_file();
    if (rest_.empty()) throw UsageError(fmt::format("{} needs a value", argument));
    return take_front();
  }

  void expand_argument_file() {
    while (!rest_.empty() && files_end_ == 0 && rest_.front().starts_with('@') && rest_.front().size() > 1) {
      const std::string name = take_front().substr(1);
      const std::vector<std::string> words =
          name.starts_with('@') ? std::vector{name} : split_argument_file(read_text_file(name, "argument file"));
      rest_.insert(rest_.begin(), words.begin(), words.end());
      files_end_ = words.size();
    }
  }

  void take_argument() {
    expand_argument_file();
    if (rest_.empty()) return;
    const std::string argument = take_front();
    const std::string name = argument.substr(0, argument.find('='));
    if (!argument.starts_with('-')) {
      set_main(argument, argument.ends_with(".java") ? base::LaunchMode::source_file : base::LaunchMode::main_class);
    } else if (argument == "-jar") {
      set_main(take_value(argument), base::LaunchMode::jar);
    } else if (argument == "-cp" || argument == "-classpath" || name == "--class-path") {
      class_path_ = take_value(argument);
    } else if (take_vm_option(argument)) {
      options().vm_arguments.push_back(argument);
    } else if (argument.starts_with("--stats=")) {
      options().stats_file = take_value(argument);
      if (const std::string why = why_unwritable(options().stats_file); !why.empty())
        throw UsageError("--stats: " + why);
    } else if (argument == "-version" || argument == "-help") {
      own_arguments_.push_back("-" + argument);
    } else if (!take_module_option(name, argument)) {
      take_own_option(name, argument);
    }
  }

  void set_main(const std::string& main, base::LaunchMode mode) {
    if (main.empty()) throw UsageError("the name of the main class or jar is empty");
    options().main = main;
    options().launch_mode = mode;
    if (mode == base::LaunchMode::source_file) add_module_property("addmods", "ALL-DEFAULT");
  }

  bool take_vm_option(const std::string& argument) {
    const std::string name = argument.substr(0, argument.find(':'));
    const std::string scope = argument.substr(std::min(name.size() + 1, argument.size()));
    if (argument.starts_with("-D")) {
      const std::size_t equals = std::min(argument.find('='), argument.size());
      if (equals == 2) throw UsageError("-D needs a name, as in -Dname=value");
      options().properties.emplace_back(argument.substr(2, equals - 2),
                                        argument.substr(std::min(equals + 1, argument.size())));
    } else if (name == "-ea" || name == "-enableassertions" || name == "-da" || name == "-disableassertions") {
      options().assertions.push_back({scope, name[1] == 'e'});
    } else if (argument == "-esa" || argument == "-enablesystemassertions" || argument == "-dsa" ||
               argument == "-disablesystemassertions") {
      options().system_assertions = argument[1] == 'e';
    } else if (argument.starts_with("-Xmx")) {
      max_heap_bytes_ = parse_size(argument.substr(4), "-Xmx");
    } else if (argument.starts_with("-Xms")) {
      options().initial_heap_bytes = parse_size(argument.substr(4), "-Xms");
    } else if (argument.starts_with("-Xss")) {
      options().stack_bytes = parse_size(argument.substr(4), "-Xss");
    } else if (argument == "-Xint") {
      options().interpret_only = true;
    } else {
      return argument == "-server";
    }
    return true;
  }

  bool take_module_option(const std::string& name, const std::string& argument) {
    const std::map<std::string, std::string> properties{{"--add-opens", "addopens"},
                                                        {"--add-exports", "addexports"},
                                                        {"--add-reads", "addreads"},
                                                        {"--add-modules", "addmods"}};
    if (!properties.contains(name)) return false;
    const std::string value = take_value(argument);
    add_module_property(properties.at(name), value);
    options().vm_arguments.push_back(name + "=" + value);
    return true;
  }

  void add_module_property(const std::string& kind, const std::string& value) {
    options().properties.emplace_back(fmt::format("jdk.module.{}.{}", kind, module_option_counts_[kind]++), value);
  }

  void take_own_option(const std::string& name, const std::string& argument) {
    const CLI::Option* option = app_.get_option_no_throw(name);
    if (option == nullptr) throw UsageError(fmt::format("unknown or unsupported option {}", argument));
    if (option->get_items_expected_min() == 0) return own_arguments_.push_back(argument);
    own_arguments_.push_back(name);
    own_arguments_.push_back(take_value(argument));
  }

  std::string describe_class_library(const std::filesystem::path& prefix) const try {
    const std::string home = find_java_home(java_home_, prefix);
    return fmt::format("Class library: OpenJDK {} at {}", inspect_jdk(home)->version, home);
  } catch (const UsageError& error) {
    return error.what();
  }

  void settle_nodes() {
    command_.hosts = app_.count("--hostfile") == 0 ? parse_hosts(command_.hosts) : read_host_file(host_file_);
    const std::size_t hosts = command_.hosts.empty() ? std::max(allocated_hosts(), 1U) : command_.hosts.size();
    options().nodes = nodes_ != 0 ? nodes_ : hosts;
    if (options().nodes > kMaxNodes) {
      throw UsageError(
          fmt::format("there are {} hosts, but at most {} nodes: choose how many with -n", hosts, kMaxNodes));
    }
    options().several_hosts = hosts > 1 && options().nodes > 1;
  }

  void settle_sizes() {
    const std::uint64_t memory = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
    options().max_heap_bytes = max_heap_bytes_.value_or(std::max(memory / 4 >> 20 << 20, options().initial_heap_bytes));
    if (options().max_heap_bytes < kMinHeapBytes) throw UsageError("-Xmx must be at least 2m");
    if (options().initial_heap_bytes > options().max_heap_bytes) throw UsageError("-Xms must not exceed -Xmx");
    if (options().stack_bytes < kMinStackBytes || options().stack_bytes > kMaxStackBytes) {
      throw UsageError("-Xss must lie between 136k and 1g");
    }
  }

  void settle_paths(const std::filesystem::path& prefix) {
    const char* variable = std::getenv("CLASSPATH");
    options().class_path = options().launch_mode == base::LaunchMode::jar
                               ? options().main
                               : expand_class_path(class_path_.value_or(variable != nullptr ? variable : "."));
    options().java_home = find_java_home(java_home_, prefix);
    options().api_jar = prefix / "lib/cojvm.jar";
  }

  Command command_;
  CLI::App app_{std::string(kDescription), "cojvm-launch"};
  std::deque<std::string> rest_;
  std::size_t files_end_ = 0;  // So many of rest_ came from a file, and name no further files.
  std::vector<std::string> own_arguments_;
  std::map<std::string, int> module_option_counts_;
  std::optional<std::string> class_path_;
  std::optional<std::uint64_t> max_heap_bytes_;
  unsigned nodes_ = 0;
  std::string host_file_;
  std::string java_home_;
};

}  // namespace

Command parse_command_line(const std::vector<std::string>& arguments, const std::filesystem::path& prefix) {
  return Parser(arguments).parse(prefix);
}

}  // namespace cojvm::launcher

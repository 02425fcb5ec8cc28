#include "launcher/command_line.hpp"

#include <fmt/core.h>

#include <deque>
#include <optional>
#include <utility>

#include "base/heap_sizes.hpp"
#include "base/host_limits.hpp"
#include "base/ids.hpp"
#include "launcher/argument_file.hpp"
#include "launcher/hosts.hpp"
#include "launcher/jdk.hpp"
#include "launcher/own_options.hpp"
#include "launcher/paths.hpp"
#include "launcher/slurm.hpp"

namespace cojvm::launcher {
namespace {

constexpr std::uint64_t kMinHeapBytes = 2 << 20;
constexpr std::uint64_t kMinStackBytes = 136 << 10;
constexpr std::uint64_t kMaxStackBytes = 1 << 30;

/// java's options have forms that CLI11 cannot parse, such as -Xmx1g. They are taken here, and the rest passed on.
class Parser {
 public:
  explicit Parser(const std::vector<std::string>& arguments) : rest_(arguments.begin(), arguments.end()) {}

  Command parse(const std::filesystem::path& prefix) {
    while (!rest_.empty() && options().main.empty()) take_argument();
    options().arguments.assign(rest_.begin(), rest_.end());
    if (std::optional<std::string> help = own_options_.parse(own_arguments_)) return {.information = *help};
    if (choices_.wants_version) {
      return {.information = fmt::format("CoJVM {} for Java 17\n{}\n", COJVM_VERSION, describe_class_library(prefix))};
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
    } else if (argument == "-version" || argument == "-help") {
      own_arguments_.push_back("-" + argument);
    } else if (!take_java_option(argument)) {
      take_own_option(name, argument);
    }
  }

  void set_main(const std::string& main, base::LaunchMode mode) {
    if (main.empty()) throw UsageError("the name of the main class or jar is empty");
    options().main = main;
    options().launch_mode = mode;
    if (mode == base::LaunchMode::source_file) add_module_property(options(), "addmods", "ALL-DEFAULT");
  }

  /// The option's value, if the argument is this option under this name.
  std::optional<std::string> match(Option::Form form, const std::string& name, const std::string& argument) {
    if (!argument.starts_with(name)) return std::nullopt;
    const std::string rest = argument.substr(name.size());
    // As in java, only a long option takes its value after an `=`.
    const bool has_own_value = name.starts_with("--") && rest.starts_with('=');
    if (form == Option::Form::separate && (rest.empty() || has_own_value)) return take_value(argument);
    if (form == Option::Form::scoped && rest.starts_with(':')) return rest.substr(1);
    return form == Option::Form::joined || rest.empty() ? std::optional(rest) : std::nullopt;
  }

  bool take_java_option(const std::string& argument) {
    for (const Option& option : table_) {
      if (option.is_own()) continue;
      std::vector<std::string> names = option.names;
      names.insert(names.end(), option.aliases.begin(), option.aliases.end());
      for (const std::string& name : names) {
        const std::optional<std::string> value = match(option.form, name, argument);
        if (!value) continue;
        option.take(*value);
        const bool is_separate = option.form == Option::Form::separate;
        if (option.is_vm_argument) options().vm_arguments.push_back(is_separate ? name + "=" + *value : argument);
        return true;
      }
    }
    return false;
  }

  void take_own_option(const std::string& name, const std::string& argument) {
    if (!own_options_.takes_value(argument)) return own_arguments_.push_back(argument);
    own_arguments_.push_back(name);
    std::string value = take_value(argument);
    // The shell has split `--hosts a, b`.
    while (name == "--hosts" && value.ends_with(',') && !rest_.empty() && !rest_.front().starts_with('-')) {
      value += take_front();
    }
    own_arguments_.push_back(value);
  }

  std::string describe_class_library(const std::filesystem::path& prefix) const try {
    const std::string home = find_java_home(choices_.java_home, prefix);
    return fmt::format("Class library: OpenJDK {} at {}", inspect_jdk(home)->version, home);
  } catch (const UsageError& error) {
    return error.what();
  }

  void settle_nodes() {
    command_.hosts = choices_.host_file ? read_host_file(*choices_.host_file) : parse_hosts(choices_.hosts);
    const std::size_t hosts = command_.hosts.empty() ? std::max(allocated_hosts(), 1U) : command_.hosts.size();
    options().nodes = choices_.nodes != 0 ? choices_.nodes : hosts;
    if (options().nodes > kMaxNodes) {
      throw UsageError(
          fmt::format("there are {} hosts, but at most {} nodes: choose how many with -n", hosts, kMaxNodes));
    }
    options().several_hosts = hosts > 1 && options().nodes > 1;
    if (options().several_hosts && command_.hosts.empty()) refuse_copies_by_srun();
    nodes_on_this_host_ = (options().nodes + hosts - 1) / hosts;
  }

  void settle_sizes() {
    const std::uint64_t usual = base::default_heap_bytes(options().nodes, base::usable_memory_bytes(),
                                                         base::reservable_bytes(nodes_on_this_host_));
    options().max_heap_bytes = choices_.max_heap_bytes.value_or(std::max(usual, options().initial_heap_bytes));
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
                               : expand_class_path(choices_.class_path.value_or(variable != nullptr ? variable : "."));
    options().java_home = find_java_home(choices_.java_home, prefix);
    options().api_jar = prefix / "lib/cojvm.jar";
    // The source launcher's compiler looks only there.
    if (options().launch_mode == base::LaunchMode::source_file) options().class_path += ":" + options().api_jar;
  }

  Command command_;
  LauncherChoices choices_;
  const std::vector<Option> table_ = option_table(command_.options, choices_);
  OwnOptions own_options_{table_};
  std::deque<std::string> rest_;
  std::size_t files_end_ = 0;  // So many of rest_ came from a file, and name no further files.
  std::vector<std::string> own_arguments_;
  unsigned nodes_on_this_host_ = 1;
};

}  // namespace

Command parse_command_line(const std::vector<std::string>& arguments, const std::filesystem::path& prefix) {
  return Parser(arguments).parse(prefix);
}

}  // namespace cojvm::launcher

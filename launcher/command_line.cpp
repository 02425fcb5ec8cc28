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
#include "launcher/hotspot_flags.hpp"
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
  explicit Parser(const std::optional<std::filesystem::path>& home) : is_java_(home.has_value()) {
    choices_.java_home = home.value_or("");
  }

  Command parse(const std::vector<std::string>& arguments, const std::filesystem::path& prefix) {
    take_variable("JAVA_TOOL_OPTIONS", "Picked up");
    take_variable("COJVM_OPTIONS");
    take_variable("JDK_JAVA_OPTIONS", "NOTE: Picked up");
    take_options(arguments);
    options().arguments.assign(rest_.begin(), rest_.end());
    take_variable("_JAVA_OPTIONS", "Picked up");
    if (std::optional<std::string> help = own_options_.parse(own_arguments_)) return {.information = *help};
    if (choices_.wants_version && !is_java_) {
      return {.information =
                  fmt::format("CoJVM {} for Java 17, 21 and 25\n{}\n", COJVM_VERSION, describe_class_library(prefix))};
    }
    const Jdk jdk = settle_jdk(prefix);
    if (choices_.wants_version) command_.information = jdk.version_text(Jdk::Form::modern);
    if (shows_version_) options().shown_version = jdk.version_text(Jdk::Form::classic);
    command_.prints_java_home = choices_.wants_java_home;
    if (choices_.wants_version || choices_.wants_java_home) return command_;
    if (has_program_ == options().check_hosts) {
      throw UsageError(has_program_ ? "--check runs no program"
                                    : "name a main class, a jar, a module or a source file");
    }
    settle_nodes();
    settle_sizes();
    settle_paths(prefix);
    return command_;
  }

 private:
  base::Options& options() { return command_.options; }

  /// Leaves the program's arguments in `rest_`.
  void take_options(const std::vector<std::string>& words) {
    rest_.assign(words.begin(), words.end());
    files_end_ = 0;
    while (!rest_.empty() && !has_program_) take_argument();
  }

  void take_variable(const char* name, std::string_view note = {}) {
    const char* text = std::getenv(name);
    if (text == nullptr) return;
    if (!note.empty()) command_.notes += fmt::format("{} {}: {}\n", note, name, text);
    const bool had_program = std::exchange(has_program_, false);
    take_options(split_variable(name, text));
    if (std::exchange(has_program_, had_program)) throw UsageError(fmt::format("{} may hold only options", name));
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
    if (take_program(name, argument)) return;
    if (argument == "-showversion") {
      shows_version_ = true;
    } else if (argument == "-help" || argument == "-?") {
      own_arguments_.emplace_back("--help");
    } else if (name == "--source") {
      options().properties.emplace_back("jdk.internal.javac.source", take_value(argument));
      is_source_ = true;
    } else if (!take_java_option(argument)) {
      take_own_option(name, argument);
    }
  }

  /// False unless the argument says what to run, which ends the options.
  bool take_program(const std::string& name, const std::string& argument) {
    using enum base::LaunchMode;
    if (!argument.starts_with('-')) {
      set_main(argument, is_source_ || argument.ends_with(".java") ? source_file : main_class);
    } else if (argument == "-jar") {
      set_main(take_value(argument), jar);
    } else if (argument == "-m" || name == "--module") {
      set_main(take_value(argument), module);
    } else if (argument == "-d" || name == "--describe-module") {
      set_main(take_value(argument), describe_module);
    } else if (argument == "--list-modules" || argument == "-version") {
      set_main(argument, argument == "-version" ? none : list_modules);
      shows_version_ |= argument == "-version";
    }
    return has_program_;
  }

  void set_main(const std::string& main, base::LaunchMode mode) {
    if (main.empty()) throw UsageError("the name of the main class or jar is empty");
    has_program_ = true;
    options().main = main;
    options().launch_mode = mode;
    if (mode == base::LaunchMode::source_file) add_module_property(options(), "addmods", "ALL-DEFAULT");
    if (mode == base::LaunchMode::module)
      options().properties.emplace_back("jdk.module.main", main.substr(0, main.find('/')));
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
        if (option.is_vm_argument)
          options().vm_arguments.push_back(is_separate ? option.names.back() + "=" + *value : argument);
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

  Jdk settle_jdk(const std::filesystem::path& prefix) {
    options().java_home = find_java_home(choices_.java_home, prefix);
    Jdk jdk = *inspect_jdk(options().java_home);
    options().java_release = jdk.release();
    check_idle_flags(choices_, options().java_home);
    return jdk;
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
    constexpr double kUsualPercentage = 25;
    const double scale = choices_.heap_percentage.value_or(kUsualPercentage) / kUsualPercentage;
    const auto memory = static_cast<std::uint64_t>(scale * choices_.memory_bytes.value_or(base::usable_memory_bytes()));
    const std::uint64_t usual =
        base::default_heap_bytes(options().nodes, memory, base::reservable_bytes(nodes_on_this_host_));
    options().max_heap_bytes = choices_.max_heap_bytes.value_or(std::max(usual, options().initial_heap_bytes));
    if (options().max_heap_bytes < kMinHeapBytes) throw UsageError("-Xmx must be at least 2m");
    if (options().initial_heap_bytes > options().max_heap_bytes) throw UsageError("-Xms must not exceed -Xmx");
    if (options().stack_bytes < kMinStackBytes || options().stack_bytes > kMaxStackBytes) {
      throw UsageError("-Xss must lie between 136k and 1g");
    }
  }

  void settle_paths(const std::filesystem::path& prefix) {
    const char* variable = std::getenv("CLASSPATH");
    const char* otherwise = options().launch_mode == base::LaunchMode::module ? "" : ".";
    options().class_path =
        options().launch_mode == base::LaunchMode::jar
            ? options().main
            : expand_class_path(choices_.class_path.value_or(variable != nullptr ? variable : otherwise));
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
  const bool is_java_;
  bool has_program_ = false;
  bool is_source_ = false;
  bool shows_version_ = false;
};

}  // namespace

Command parse_command_line(const std::vector<std::string>& arguments, const std::filesystem::path& prefix,
                           const std::optional<std::filesystem::path>& home) {
  return Parser(home).parse(arguments, prefix);
}

}  // namespace cojvm::launcher

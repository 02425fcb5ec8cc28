#pragma once

// Every option, once. Parsing, --help and the hand-over to the nodes all follow from this table.

#include <functional>
#include <optional>
#include <variant>

#include "base/options.hpp"

namespace cojvm::launcher {

/// What the options say that only the launcher needs, or that it must settle first.
struct LauncherChoices {
  unsigned nodes = 0;  ///< Zero: not chosen.
  std::vector<std::string> hosts;
  std::optional<std::string> host_file;
  std::string java_home;
  std::optional<std::string> class_path;
  std::optional<std::uint64_t> max_heap_bytes;
  /// What the default heap follows from.
  std::optional<std::uint64_t> memory_bytes;
  std::optional<double> heap_percentage;
  /// The names of the -XX flags that have no effect here.
  std::vector<std::string> idle_flags;
  bool ignores_unknown_flags = false;
  bool wants_version = false;
  bool wants_java_home = false;
};

struct Option {
  enum class Form : std::uint8_t {
    // CoJVM's own, which CLI11 parses.
    flag,
    value,
    list,
    // Forms that only java has.
    word,
    /// The value is the next argument, or follows an `=`.
    separate,
    /// The value follows the name at once.
    joined,
    /// A value may follow a colon.
    scoped,
    /// No option sets its field directly: the launcher works it out.
    none,
  };
  using Field = std::variant<std::monostate, bool*, unsigned*, std::uint64_t*, std::string*, std::vector<std::string>*,
                             base::LaunchMode*, base::ParallelMode*, base::PlacementMode*, base::StressOptions*,
                             std::vector<base::AssertionRule>*, std::vector<std::pair<std::string, std::string>>*>;

  Form form = Form::none;
  std::vector<std::string> names;
  std::string value_text;
  /// Without it, --help leaves the option out.
  std::string help;
  /// The field of base::Options that the nodes get.
  Field field;
  /// Takes a value, and may throw UsageError. By default the field is set, as its type suggests.
  std::function<void(const std::string& value)> take;

  /// Further names, which --help leaves out.
  std::vector<std::string> aliases;
  /// For CoJVM's own: the least and the greatest number, or the words to choose from.
  std::optional<std::pair<unsigned, unsigned>> range;
  std::vector<std::string> choices;
  /// The name of an earlier option that cannot be given with this one.
  std::string excludes;
  /// Whether RuntimeMXBean lists it.
  bool is_vm_argument = false;

  bool is_own() const { return form <= Form::list; }
};

/// The rows refer to both arguments.
std::vector<Option> option_table(base::Options& options, LauncherChoices& choices);

/// Passes a module option to the JDK, in the numbered property that it expects.
void add_module_property(base::Options& options, std::string_view kind, const std::string& value);

}  // namespace cojvm::launcher

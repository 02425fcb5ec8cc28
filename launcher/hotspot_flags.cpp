#include "launcher/hotspot_flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "launcher/command_line.hpp"
#include "launcher/jdk.hpp"
#include "launcher/option_values.hpp"

namespace cojvm::launcher {
namespace {

/// A switch is refused only in the position given.
constexpr auto kRefusedFlags = std::to_array<std::string_view>(
    {"+CrashOnOutOfMemoryError", "+ReduceSignalUsage", "+ShowCarrierFrames", "+ShowHiddenFrames",
     "-ShowCodeDetailsInExceptionMessages", "-StackTraceInThrowable", "Flags", "hashCode", "OnOutOfMemoryError",
     "StartFlightRecording", "VMOptionsFile"});

/// +Name, -Name or Name=VALUE.
struct Flag {
  explicit Flag(const std::string& text) : key(text.substr(0, text.find_first_of("=:"))) {
    value = text.substr(std::min(key.size() + 1, text.size()));
    name = key.starts_with('+') || key.starts_with('-') ? key.substr(1) : key;
  }

  bool is_on() const { return key.starts_with('+'); }
  std::uint64_t size() const { return parse_size(value, "-XX:" + name); }
  double number(double least, double most) const {
    char* end = nullptr;
    const double number = std::strtod(value.c_str(), &end);
    if (!value.empty() && *end == '\0' && number >= least && number <= most) return number;
    throw UsageError(fmt::format("-XX:{} needs a number from {} to {}, not '{}'", name, least, most, value));
  }

  std::string key;  ///< The name, with its sign.
  std::string name;
  std::string value;
};

bool take_size(const Flag& flag, base::Options& options, LauncherChoices& choices) {
  if (flag.name == "MaxHeapSize") {
    choices.max_heap_bytes = flag.size();
  } else if (flag.name == "InitialHeapSize") {
    options.initial_heap_bytes = flag.size();
  } else if (flag.name == "MaxRAM") {
    choices.memory_bytes = flag.size();
  } else if (flag.name == "MaxRAMPercentage") {
    choices.heap_percentage = flag.number(0, 100);
  } else if (flag.name == "MaxRAMFraction") {
    choices.heap_percentage = 100 / flag.number(1, INT32_MAX);
  } else if (flag.name == "ThreadStackSize") {
    if (flag.size() != 0) options.stack_bytes = flag.size() << 10;
  } else if (flag.name == "MaxDirectMemorySize") {
    options.properties.emplace_back("sun.nio.MaxDirectMemorySize", std::to_string(flag.size()));
  } else {
    return false;
  }
  return true;
}

bool take_behaviour(const Flag& flag, base::Options& options, LauncherChoices& choices) {
  if (flag.name == "ActiveProcessorCount") {
    options.processors = std::max(flag.number(-1, INT32_MAX), 0.0);
  } else if (flag.name == "MaxJavaStackTraceDepth") {
    options.max_trace_depth = std::max(flag.number(-1, INT32_MAX), 0.0);
  } else if (flag.name == "AutoBoxCacheMax") {
    options.properties.emplace_back("java.lang.Integer.IntegerCache.high", std::to_string(flag.size()));
  } else if (flag.name == "ExitOnOutOfMemoryError") {
    options.exits_when_out_of_memory = flag.is_on();
  } else if (flag.name == "DisableExplicitGC") {
    options.ignores_requests_to_collect = flag.is_on();
  } else if (flag.name == "IgnoreUnrecognizedVMOptions") {
    choices.ignores_unknown_flags = flag.is_on();
  } else {
    return false;
  }
  return true;
}

}  // namespace

void take_hotspot_flag(const std::string& text, base::Options& options, LauncherChoices& choices) {
  const Flag flag(text);
  if (flag.name.empty()) throw UsageError(fmt::format("-XX:{} names no flag", text));
  if (std::ranges::count(kRefusedFlags, flag.key) != 0)
    throw UsageError(fmt::format("CoJVM does not support -XX:{}", flag.key));
  if (!take_size(flag, options, choices) && !take_behaviour(flag, options, choices))
    choices.idle_flags.push_back(flag.name);
}

// There are more than a thousand, and each release has others. HotSpot's library has their names as C strings.
void check_idle_flags(const LauncherChoices& choices, const std::string& java_home) {
  if (choices.ignores_unknown_flags) return;
  for (const std::string& name : choices.idle_flags) {
    if (find_in_stock_vm(java_home, name + '\0') == "")
      throw UsageError(fmt::format("Unrecognized VM option '{}'", name));
  }
}

}  // namespace cojvm::launcher

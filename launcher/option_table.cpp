#include "launcher/option_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>

#include "base/ids.hpp"
#include "launcher/command_line.hpp"
#include "launcher/hotspot_flags.hpp"
#include "launcher/option_values.hpp"

namespace cojvm::launcher {
namespace {

using Form = Option::Form;
using Text = const std::string&;

constexpr unsigned kMaxTimeoutSeconds = 86'400;

template <typename Value>
std::vector<std::string> names_in(const std::map<std::string, Value>& values) {
  std::vector<std::string> names(values.size());
  std::ranges::transform(values, names.begin(), [](const auto& choice) { return choice.first; });
  return names;
}

Option output_file(Form form, Text name, Text help, std::string& path) {
  const auto take = [name, &path](Text value) {
    if (const std::string why = why_unwritable(value); !why.empty()) {
      throw UsageError(fmt::format("{}: {}", name.substr(0, name.find('=')), why));
    }
    path = value;
  };
  return {form, {name}, "FILE", help, &path, take};
}

template <typename Mode>
Option mode_option(Text name, Text help, Mode& mode, const std::map<std::string, Mode>& modes) {
  return {.form = Form::value,
          .names = {name},
          .value_text = fmt::format("{}", fmt::join(names_in(modes), "|")),
          .help = help,
          .field = &mode,
          .take = [modes, &mode](Text chosen) { mode = modes.at(chosen); },
          .choices = names_in(modes)};
}

Option parallel_option(base::ParallelMode& mode) {
  using enum base::ParallelMode;
  return mode_option("--parallel", "Where @Parallel loops run", mode,
                     {{"auto", automatic}, {"cuda", cuda}, {"host", host}, {"off", off}, {"check", check}});
}

Option placement_option(base::PlacementMode& mode) {
  using enum base::PlacementMode;
  return mode_option("--placement", "Move threads to where they pay (default), or deal them out and leave them", mode,
                     {{"auto", automatic}, {"spread", spread}});
}

Option stress_option(base::StressOptions& stress) {
  const std::map<std::string, bool*> modes{
      {"baseline-only", &stress.baseline_only},     {"collect-often", &stress.collect_often},
      {"compile-at-once", &stress.compile_at_once}, {"delay-messages", &stress.delay_messages},
      {"quick-only", &stress.quick_only},           {"simulated-gpu", &stress.simulated_gpu},
      {"tiny-page-cache", &stress.tiny_page_cache}, {"move-threads", &stress.move_threads}};
  return {.form = Form::list,
          .names = {"--stress"},
          .value_text = "MODE,...",
          .help = fmt::format("For tests: {}", fmt::join(names_in(modes), ", ")),
          .field = &stress,
          .take = [modes](Text name) { *modes.at(name) = true; },
          .choices = names_in(modes)};
}

std::vector<Option> own_options(base::Options& options, LauncherChoices& choices) {
  return {
      {Form::flag,
       {"--version"},
       "",
       "Print the versions of CoJVM and its class library",
       {},
       [&](Text) { choices.wants_version = true; }},
      {.form = Form::value,
       .names = {"-n", "--nodes"},
       .value_text = fmt::format("1..{}", kMaxNodes),
       .help = "How many nodes (default: 1, or one per host)",
       .field = &options.nodes,
       .take = [&](Text count) { choices.nodes = std::stoul(count); },
       .range = {{1, kMaxNodes}}},
      {Form::list,
       {"--hosts"},
       "A,B[1-4]",
       "The hosts, this one among them (default: this one, or Slurm's)",
       &options.several_hosts,
       [&](Text host) { choices.hosts.push_back(host); }},
      {.form = Form::value,
       .names = {"--hostfile"},
       .value_text = "FILE",
       .help = "The hosts, one per line",
       .take = [&](Text path) { choices.host_file = path; },
       .excludes = "--hosts"},
      {.form = Form::value,
       .names = {"--node-timeout"},
       .value_text = "SECONDS",
       .help = fmt::format("End the job if a node is silent this long (default: {}; 0: never)",
                           base::Options().node_timeout_seconds),
       .field = &options.node_timeout_seconds,
       .range = {{0, kMaxTimeoutSeconds}}},
      {Form::flag, {"--check"}, "", "Report on each node's host and link, and run no program", &options.check_hosts},
      {Form::value,
       {"--java-home"},
       "FOLDER",
       "The OpenJDK 17, 21 or 25 whose class library to run",
       &options.java_home,
       [&](Text folder) { choices.java_home = folder; }},
      {Form::flag,
       {"--print-java-home"},
       "",
       "Print a folder for JAVA_HOME, whose bin/java is CoJVM",
       &options.drop_in_home,
       [&](Text) { choices.wants_java_home = true; }},
      placement_option(options.placement),
      parallel_option(options.parallel),
      {Form::value, {"--gpu-memory"}, "SIZE", "The most device memory that a node may use", &options.gpu_memory_bytes},
      {Form::value,
       {"--cache-memory"},
       "SIZE",
       "The most memory that a node may use for copies of other nodes' pages",
       &options.cache_bytes},
      {Form::flag, {"--print-kernels"}, "", "Report on each @Parallel loop, to stderr", &options.print_kernels},
      {Form::flag, {"--print-compilation"}, "", "Report each compiled method, to stderr", &options.print_compilation},
      {Form::flag, {"--stats"}, "", "Print statistics at exit; --stats=FILE writes them as JSON", &options.print_stats},
      output_file(Form::joined, "--stats=", "", options.stats_file),
      output_file(Form::value, "--trace", "Write a timeline at exit, in the Chrome trace format", options.trace_file),
      output_file(Form::value, "--profile", "Write samples of all stacks at exit, for a flame graph",
                  options.profile_file),
      stress_option(options.stress),
  };
}

void add_property(base::Options& options, Text setting) {
  const std::size_t equals = std::min(setting.find('='), setting.size());
  if (equals == 0) throw UsageError("-D needs a name, as in -Dname=value");
  options.properties.emplace_back(setting.substr(0, equals), setting.substr(std::min(equals + 1, setting.size())));
}

Option property_option(base::Options& options, Text name, Text value_text, Text help, Text property) {
  return {
      Form::separate, {name}, value_text,
      help,           {},     [&options, property](Text value) { options.properties.emplace_back(property, value); }};
}

void append_to_boot_class_path(base::Options& options, Text path) {
  constexpr std::string_view kProperty = "jdk.boot.class.path.append";
  const auto earlier =
      std::ranges::find(options.properties, kProperty, [](const auto& one) -> Text { return one.first; });
  if (earlier == options.properties.end()) {
    options.properties.emplace_back(kProperty, path);
  } else {
    earlier->second += ":" + path;
  }
}

void add_agent(base::Options& options, Text agent) {
  const std::string jar = agent.substr(0, agent.find('='));
  if (!std::ifstream(jar)) throw UsageError(fmt::format("-javaagent: cannot read {}: {}", jar, std::strerror(errno)));
  options.agents.push_back(agent);
  add_module_property(options, "addmods", "java.instrument");
}

/// They only tune, check or log HotSpot.
Option idle_option(Form form, const std::vector<std::string>& names) {
  return {form, names, "", "", {}, [](Text) {}};
}

std::vector<Option> vm_options(base::Options& options, LauncherChoices& choices) {
  const auto add_rule = [&](bool is_enabled) {
    return [&options, is_enabled](Text scope) { options.assertions.push_back({scope, is_enabled}); };
  };
  const auto module_option = [&](Text name, Text help, std::string_view kind) -> Option {
    return {Form::separate, {name}, "VALUE",
            help,           {},     [&options, kind](Text value) { add_module_property(options, kind, value); }};
  };
  Option module_path =
      property_option(options, "--module-path", "PATH", "Folders of modules, and modular jars", "jdk.module.path");
  module_path.names.insert(module_path.names.begin(), "-p");
  std::vector<Option> rows{
      {Form::joined,
       {"-D"},
       "NAME=VALUE",
       "Set a system property",
       &options.properties,
       [&](Text setting) { add_property(options, setting); }},
      {Form::scoped, {"-ea"}, "SCOPE", "Enable assertions", &options.assertions, add_rule(true), {"-enableassertions"}},
      {Form::scoped, {"-da"}, "SCOPE", "Disable assertions", {}, add_rule(false), {"-disableassertions"}},
      {Form::word,
       {"-esa"},
       "",
       "Enable the JDK's assertions",
       &options.system_assertions,
       {},
       {"-enablesystemassertions"}},
      {Form::word,
       {"-dsa"},
       "",
       "Disable the JDK's assertions",
       {},
       [&](Text) { options.system_assertions = false; },
       {"-disablesystemassertions"}},
      {Form::joined,
       {"-Xmx"},
       "SIZE",
       "The largest heap, for the whole cluster",
       &options.max_heap_bytes,
       [&](Text size) { choices.max_heap_bytes = parse_size(size, "-Xmx"); }},
      {Form::joined, {"-Xms"}, "SIZE", "The initial heap, for the whole cluster", &options.initial_heap_bytes},
      {Form::joined, {"-Xss"}, "SIZE", "The size of a thread's stack", &options.stack_bytes},
      {Form::word, {"-Xint"}, "", "Do not compile", &options.interpret_only},
      {Form::word, {"-verbose:gc"}, "", "Report each collection, to stderr", &options.print_collections},
      {Form::joined,
       {"-XX:"},
       "FLAG",
       "One of HotSpot's; those that only tune it have no effect",
       {},
       [&](Text flag) { take_hotspot_flag(flag, options, choices); }},
      idle_option(Form::word,
                  {"-server", "-client", "-noverify", "-verify", "-verbose", "-verbose:class", "-verbose:jni",
                   "-verbose:module", "-Xbatch", "-Xcheck:jni", "-Xcomp", "-Xdebug", "-Xdiag", "-Xfuture", "-Xmixed",
                   "-Xnoclassgc", "-Xshare:auto", "-Xshare:off", "-Xshare:on"}),
      idle_option(Form::joined, {"-Xlog", "-Xmn", "-Xverify", "--illegal-access="}),
      {Form::word,
       {"--enable-preview"},
       "",
       "Allow the preview features of the JDK's release",
       &options.enables_preview},
      {Form::joined,
       {"-javaagent:"},
       "JAR[=OPTIONS]",
       "Start an agent, which may transform classes as they load",
       &options.agents,
       [&](Text agent) { add_agent(options, agent); }},
      {Form::joined,
       {"-Xbootclasspath/a:"},
       "PATH",
       "Let the boot loader search these too",
       {},
       [&](Text path) { append_to_boot_class_path(options, path); }},
      module_path,
      property_option(options, "--upgrade-module-path", "PATH", "Modules that replace the JDK's",
                      "jdk.module.upgrade.path"),
      property_option(options, "--limit-modules", "VALUE", "Hide all other modules", "jdk.module.limitmods"),
      property_option(options, "--illegal-native-access", "VALUE", "What happens when other modules call native code",
                      "jdk.module.illegal.native.access"),
      property_option(options, "--sun-misc-unsafe-memory-access", "VALUE", "What happens when Unsafe reaches memory",
                      "sun.misc.unsafe.memory.access"),
      module_option("--enable-native-access", "Let modules call native code", "enable.native.access"),
      module_option("--patch-module", "Override a module's classes", "patch"),
      module_option("--add-opens", "Open a module's package to other modules", "addopens"),
      module_option("--add-exports", "Export a module's package to other modules", "addexports"),
      module_option("--add-reads", "Let a module read others", "addreads"),
      module_option("--add-modules", "Resolve these modules too", "addmods"),
  };
  for (Option& row : rows) row.is_vm_argument = true;
  return rows;
}

std::vector<Option> program_options(base::Options& options, LauncherChoices& choices) {
  return {
      {Form::separate,
       {"-cp", "-classpath", "--class-path"},
       "PATH",
       "Folders and jars; folder/* means all its jars (default: $CLASSPATH, or .)",
       &options.class_path,
       [&](Text path) { choices.class_path = path; }},
      {Form::joined,
       {"-XshowSettings"},
       "",
       "Print the settings and properties first, to stderr",
       &options.shown_settings,
       [&](Text part) { options.shown_settings = "-XshowSettings" + part; }},
      {Form::word,
       {"--show-module-resolution"},
       "",
       "Report the modules that are resolved at the start",
       {},
       [&](Text) { options.properties.emplace_back("jdk.module.showModuleResolution", "true"); }},
      {.field = &options.shown_version},
      {.field = &options.java_release},
      {.field = &options.processors},
      {.field = &options.max_trace_depth},
      {.field = &options.exits_when_out_of_memory},
      {.field = &options.ignores_requests_to_collect},
      {.field = &options.launch_mode},
      {.field = &options.main},
      {.field = &options.arguments},
      {.field = &options.vm_arguments},
      {.field = &options.api_jar},
  };
}

void set_field(const Option::Field& field, Text name, Text value) {
  if (bool* const* flag = std::get_if<bool*>(&field)) {
    **flag = true;
  } else if (unsigned* const* number = std::get_if<unsigned*>(&field)) {
    **number = std::stoul(value);
  } else if (std::uint64_t* const* bytes = std::get_if<std::uint64_t*>(&field)) {
    **bytes = parse_size(value, name);
  } else {
    *std::get<std::string*>(field) = value;
  }
}

}  // namespace

std::vector<Option> option_table(base::Options& options, LauncherChoices& choices) {
  std::vector<Option> table;
  for (const auto part : {own_options, program_options, vm_options}) {
    std::ranges::move(part(options, choices), std::back_inserter(table));
  }
  for (Option& row : table) {
    if (row.take || row.form == Form::none) continue;
    row.take = [field = row.field, name = row.names.back()](Text value) { set_field(field, name, value); };
  }
  return table;
}

void add_module_property(base::Options& options, std::string_view kind, const std::string& value) {
  const std::string prefix = fmt::format("jdk.module.{}.", kind);
  const auto earlier =
      std::ranges::count_if(options.properties, [&](const auto& one) { return one.first.starts_with(prefix); });
  options.properties.emplace_back(prefix + std::to_string(earlier), value);
}

}  // namespace cojvm::launcher

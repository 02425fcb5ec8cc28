#include "launcher/own_options.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "launcher/command_line.hpp"

namespace cojvm::launcher {
namespace {

using Form = Option::Form;

constexpr unsigned kColumnWidth = 40;

constexpr std::string_view kDescription = R"(Runs one Java program on one or more nodes.

  cojvm-launch [OPTIONS] Main [arguments]
  cojvm-launch [OPTIONS] -jar app.jar [arguments]
  cojvm-launch [OPTIONS] Main.java [arguments]
  cojvm-launch [OPTIONS] -m module[/Main] [arguments]
  cojvm-launch [OPTIONS] --check
)";

std::string help_line(std::string_view spelling, std::string_view help) {
  return fmt::format("  {:<{}}{}\n", spelling, kColumnWidth - 2, help);
}

std::string spelling_of(const Option& option) {
  const std::string names = fmt::format("{}", fmt::join(option.names, ", "));
  if (option.form == Form::scoped) return fmt::format("{}[:{}]", names, option.value_text);
  return names + (option.form == Form::separate ? " " : "") + option.value_text;
}

std::string describe_java_options(const std::vector<Option>& table) {
  std::string text = "Options as in java:\n";
  for (const Option& option : table) {
    if (!option.is_own() && !option.help.empty()) text += help_line(spelling_of(option), option.help);
  }
  return text + help_line("--source VERSION", "The language of a source file") +
         help_line("--list-modules", "List the modules, and run no program") +
         help_line("-d, --describe-module MODULE", "Describe a module, and run no program") +
         help_line("-version", "Print the version as java does, to stderr") +
         help_line("-showversion", "The same, and go on") + help_line("@FILE", "Read more arguments from a file") +
         "\nOptions also come from COJVM_OPTIONS, JAVA_TOOL_OPTIONS, JDK_JAVA_OPTIONS and _JAVA_OPTIONS."
         "\nA SIZE is a number with an optional k, m, g or t. SIGQUIT (Ctrl-\\) prints the threads of all nodes.";
}

CLI::Option* add_option(CLI::App& app, const Option& option) {
  const std::string names = fmt::format("{}", fmt::join(option.names, ","));
  if (option.form == Form::flag) return app.add_flag_callback(names, [take = option.take] { take({}); }, option.help);
  if (option.form == Form::list) {
    const auto take_all = [take = option.take](const std::vector<std::string>& values) {
      std::ranges::for_each(values, take);
    };
    return app.add_option_function<std::vector<std::string>>(names, take_all, option.help)->delimiter(',');
  }
  if (!option.range) return app.add_option_function<std::string>(names, option.take, option.help);
  const auto take_number = [take = option.take](unsigned number) { take(std::to_string(number)); };
  return app.add_option_function<unsigned>(names, take_number, option.help)
      ->check(CLI::Range(option.range->first, option.range->second));
}

void declare(CLI::App& app, const Option& option) {
  CLI::Option* declared = add_option(app, option)->option_text(option.value_text);
  // The command line overrides COJVM_OPTIONS.
  if (option.form != Form::list) declared->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  if (!option.choices.empty()) declared->check(CLI::IsMember(option.choices));
  if (!option.excludes.empty()) declared->excludes(option.excludes);
}

}  // namespace

struct OwnOptions::Parser {
  CLI::App app{std::string(kDescription), "cojvm-launch"};
};

OwnOptions::OwnOptions(const std::vector<Option>& table) : parser_(std::make_unique<Parser>()) {
  parser_->app.footer(describe_java_options(table));
  parser_->app.get_formatter()->column_width(kColumnWidth);
  for (const Option& option : table) {
    if (option.is_own()) declare(parser_->app, option);
  }
}

OwnOptions::~OwnOptions() = default;

bool OwnOptions::takes_value(const std::string& argument) const {
  const CLI::Option* option = parser_->app.get_option_no_throw(argument.substr(0, argument.find('=')));
  if (option == nullptr) throw UsageError(fmt::format("unknown or unsupported option {}", argument));
  return option->get_items_expected_min() != 0;
}

std::optional<std::string> OwnOptions::parse(std::vector<std::string> arguments) try {
  std::ranges::reverse(arguments);
  parser_->app.parse(arguments);
  return std::nullopt;
} catch (const CLI::CallForHelp&) {
  return parser_->app.help();
} catch (const CLI::ParseError& error) {
  throw UsageError(error.what());
}

}  // namespace cojvm::launcher

#include "launcher/host_list.hpp"

#include <fmt/format.h>
#include <netdb.h>

#include <regex>
#include <sstream>

#include "launcher/command_line.hpp"

namespace cojvm::launcher {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t kMostNamesInEntry = 10'000;

/// At the commas outside brackets.
Names split_entries(const std::string& text) {
  Names entries(1);
  bool is_in_brackets = false;
  for (const char letter : text) {
    if (letter == '[' || letter == ']') is_in_brackets = letter == '[';
    if (letter == ',' && !is_in_brackets) {
      entries.emplace_back();
    } else {
      entries.back() += letter;
    }
  }
  return entries;
}

/// Empty for a blank entry. Names reach ssh's command line, so nothing is allowed that a shell or ssh would interpret.
std::string pattern_in(const std::string& entry) {
  static const std::string kRange = R"(\d{1,9}(?:-\d{1,9})?)";
  static const std::string kName = R"((?:\w[\w.-]*@)?\w(?:[\w.-]|\[)" + kRange + "(?:," + kRange + R"()*\])*)";
  static const std::regex kEntry(R"(\s*(?:()" + kName + R"()(?::\d+|\s+\d+)?(?:\s+[\w-]+\s*=\s*\S+)*)?\s*)");
  std::smatch match;
  if (entry.size() > NI_MAXHOST || !std::regex_match(entry, match, kEntry)) {
    throw UsageError(
        fmt::format("{:?} is not a host name, with at most a count or settings such as slots=4", entry.substr(0, 80)));
  }
  return match[1];
}

/// Replaces the first brackets by each of their numbers, which are as wide as the first of their range.
void expand(const std::string& pattern, Names& names) {
  const std::size_t open = pattern.find('[');
  if (open == std::string::npos) {
    if (names.size() == kMostNamesInEntry) throw UsageError(fmt::format("the range of {} is too large", names.front()));
    return names.push_back(pattern);
  }
  const std::size_t close = pattern.find(']');
  std::istringstream ranges(pattern.substr(open + 1, close - open - 1));
  for (std::string range; std::getline(ranges, range, ',');) {
    const std::string first = range.substr(0, range.find('-'));
    const unsigned long last = std::stoul(range.substr(range.find('-') + 1));
    if (last < std::stoul(first)) throw UsageError(fmt::format("the range {} in {} runs backwards", range, pattern));
    for (unsigned long number = std::stoul(first); number <= last; ++number) {
      expand(fmt::format("{}{:0{}}{}", pattern.substr(0, open), number, first.size(), pattern.substr(close + 1)),
             names);
    }
  }
}

}  // namespace

Names expand_host_list(const std::string& text) {
  Names hosts;
  for (const std::string& entry : split_entries(text)) {
    Names names;
    if (const std::string pattern = pattern_in(entry); !pattern.empty()) expand(pattern, names);
    hosts.insert(hosts.end(), names.begin(), names.end());
  }
  return hosts;
}

}  // namespace cojvm::launcher

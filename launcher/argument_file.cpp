#include "launcher/argument_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "launcher/command_line.hpp"

namespace cojvm::launcher {
namespace {

constexpr std::string_view kBlanks = " \t\f\r\n";
constexpr std::string_view kLineEnds = "\r\n";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

bool is_among(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

char unescape(char letter) {
  const std::size_t index = std::string_view("nrtf").find(letter);
  return index == std::string_view::npos ? letter : "\n\r\t\f"[index];
}

/// Takes text up to the closing quote, or the end of the line.
void take_quoted(std::string_view& text, char quote, std::string& word) {
  while (!text.empty() && !is_among(text.front(), kLineEnds)) {
    const char letter = text.front();
    text.remove_prefix(1);
    if (letter == quote) return;
    if (letter != '\\' || text.empty()) {
      word += letter;
    } else if (is_among(text.front(), kLineEnds)) {
      text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
    } else {
      word += unescape(text.front());
      text.remove_prefix(1);
    }
  }
}

}  // namespace

std::string read_text_file(const std::string& path, std::string_view role) {
  const std::ifstream file(path);
  if (!file || std::filesystem::is_directory(path)) {
    throw UsageError(fmt::format("cannot read the {} {}: {}", role, path, std::strerror(file ? EISDIR : errno)));
  }
  std::ostringstream stream;
  stream << file.rdbuf();
  const std::string text = stream.str();
  if (text.find('\0') != std::string::npos) throw UsageError(fmt::format("the {} {} is not UTF-8 text", role, path));
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

std::vector<std::string> split_argument_file(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  while (!text.empty()) {
    const char letter = text.front();
    text.remove_prefix(1);
    if (letter == '#') text.remove_prefix(std::min(text.find_first_of(kLineEnds), text.size()));
    if (letter == '#' || is_among(letter, kBlanks)) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (letter == '"' || letter == '\'') {
      take_quoted(text, letter, words.back());
    } else {
      words.back() += letter;
    }
  }
  return words;
}

std::vector<std::string> split_variable(std::string_view name, std::string_view text) {
  std::vector<std::string> words;
  for (std::size_t at = text.find_first_not_of(kBlanks); at < text.size(); at = text.find_first_not_of(kBlanks, at)) {
    std::string& word = words.emplace_back();
    for (; at < text.size() && !is_among(text[at], kBlanks); ++at) {
      if (!is_among(text[at], "\"'")) {
        word += text[at];
        continue;
      }
      const std::size_t end = text.find(text[at], at + 1);
      if (end == std::string_view::npos) throw UsageError(fmt::format("{} has an unmatched quote", name));
      word += text.substr(at + 1, end - at - 1);
      at = end;
    }
  }
  return words;
}

}  // namespace cojvm::launcher

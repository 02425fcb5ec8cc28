#include "base/check.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "base/last_words.hpp"

namespace cojvm::base {
namespace {

void print(std::string_view message) { fmt::print(stderr, "cojvm: {}\n", message); }

constinit std::atomic<void (*)(std::string_view)> last_words_listener = print;

}  // namespace

void set_last_words_listener(void (*listener)(std::string_view)) { last_words_listener = listener; }

void stop_with_message(std::string_view message) {
  last_words_listener.load()(message);
  std::_Exit(1);
}

void check_failed(const char* file, int line, const char* condition, std::string_view message) {
  print(fmt::format("internal error at {}:{}: {} ({})", file, line, message, condition));
  std::abort();
}

}  // namespace cojvm::base

#include "base/check.hpp"

#include <cstdio>
#include <cstdlib>

namespace cojvm::base {

void stop_with_message(std::string_view message) {
  fmt::print(stderr, "cojvm: {}\n", message);
  std::_Exit(1);
}

void check_failed(const char* file, int line, const char* condition, std::string_view message) {
  fmt::print(stderr, "cojvm: internal error at {}:{}: {} ({})\n", file, line, message, condition);
  std::abort();
}

}  // namespace cojvm::base

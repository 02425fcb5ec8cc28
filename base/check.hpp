#pragma once

#include <fmt/core.h>

#include <string_view>

namespace cojvm::base {

/// Prints "cojvm: <message>" to stderr and ends this node with status 1: for conditions that the user can mend.
[[noreturn]] void stop_with_message(std::string_view message);

[[noreturn]] void check_failed(const char* file, int line, const char* condition, std::string_view message);

template <typename... Args>
[[noreturn]] void fatal(fmt::format_string<Args...> format, Args&&... args) {
  stop_with_message(fmt::format(format, std::forward<Args>(args)...));
}

[[noreturn]] inline void unsupported(std::string_view feature) { fatal("not supported: {}", feature); }

}  // namespace cojvm::base

/// A broken invariant aborts the node. On in every build.
#define COJVM_CHECK(condition, ...)                                                          \
  do {                                                                                       \
    if (!(condition)) [[unlikely]] {                                                         \
      ::cojvm::base::check_failed(__FILE__, __LINE__, #condition, fmt::format(__VA_ARGS__)); \
    }                                                                                        \
  } while (false)

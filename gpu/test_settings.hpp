#pragma once

#include <optional>
#include <string_view>

#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {

/// The number in the property cojvm.NAME, with which tests make rare paths common.
inline std::optional<std::int64_t> test_setting(std::string_view name) {
  for (const auto& [key, value] : vm::the_vm.options->properties) {
    if (key == fmt::format("cojvm.{}", name)) return std::strtoll(value.c_str(), nullptr, 10);
  }
  return std::nullopt;
}

}  // namespace cojvm::gpu

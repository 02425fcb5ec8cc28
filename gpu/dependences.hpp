#pragma once

#include "gpu/kernel/kernel.hpp"

namespace cojvm::gpu {

/// Says where one iteration of a launch can be seen to write what another uses, if anywhere. Whatever cannot be seen
/// is left to the programmer's word. The evaluator has measured the loops.
std::optional<std::string> find_dependence(const Kernel& kernel, const Evaluator& evaluator,
                                           std::span<const std::uint64_t> arguments);

}  // namespace cojvm::gpu

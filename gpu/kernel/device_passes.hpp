#pragma once

// Rewrites a kernel's code, which was made for the heap and the CPU, for a device.

#include <string_view>

namespace llvm {
class Function;
class Module;
}  // namespace llvm

namespace cojvm::gpu {

/// PTX's address spaces.
inline constexpr unsigned kGlobalSpace = 1;
inline constexpr unsigned kSharedSpace = 3;

/// A kernel holds references as device addresses. The host has converted its arguments, and the offset follows them.
void convert_loaded_references(llvm::Function& iteration, unsigned argument_count, bool are_never_null);
void use_global_memory(llvm::Function& iteration);
/// LLVM 19 cannot select Java's min and max of doubles for PTX.
void expand_real_extremes(llvm::Function& function);
/// A GPU's atomic addition of floats takes subnormal numbers for zero. Where that could show, it is done by exchange.
void keep_tiny_terms(llvm::Function& function);

/// Whether it calls a function of Math that may round differently from one library to the next.
bool calls_inexact_math(const llvm::Module& module);
/// Puts gpu/math/ in the place of those, on any processor.
void link_own_math(llvm::Module& module);
/// Supplies the remainders, which are exact.
void link_libdevice(llvm::Module& module, std::string_view libdevice);

}  // namespace cojvm::gpu

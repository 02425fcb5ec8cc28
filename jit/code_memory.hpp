#pragma once

// Executable memory, for the code that is not LLVM's to load.

#include <asmjit/x86.h>

#include <span>
#include <string_view>

namespace cojvm::jit {

namespace x86 = asmjit::x86;

/// The part of a register that has 1, 2, 4 or 8 bytes.
inline x86::Gp sized(const x86::Gpq& whole, unsigned bytes) {
  if (bytes == 1) return whole.r8();
  if (bytes == 2) return whole.r16();
  if (bytes == 4) return whole.r32();
  return whole;
}

/// Assembles one piece of code. Any error in it aborts the node.
class Assembly final : asmjit::ErrorHandler {
 public:
  Assembly();

  x86::Assembler& assembler() { return assembler_; }
  /// The code refers to itself only by relative addresses, so it may be copied anywhere.
  std::span<const std::byte> bytes();
  std::size_t offset_of(const asmjit::Label& label) const { return holder_.labelOffset(label); }

 private:
  void handleError(asmjit::Error error, const char* message, asmjit::BaseEmitter* origin) override;

  asmjit::CodeHolder holder_;
  x86::Assembler assembler_;
};

std::span<std::byte> install_code(std::span<const std::byte> bytes);
/// No thread may be in the code, or about to return into it.
void release_code(const void* start);

/// Whether `tell_perf` does anything.
bool perf_listens();
void tell_perf(std::span<const std::byte> code, std::string_view name);

}  // namespace cojvm::jit

#pragma once

#include "jit/code_memory.hpp"

namespace cojvm::jit::direct {

/// Where a value is to be had.
struct Location {
  enum class Kind : std::uint8_t {
    nowhere,
    integer_register,
    real_register,
    slot,           ///< `number` bytes above the stack pointer; all 8 bytes are written.
    frame_address,  ///< The address of such a place.
    constant,
    link,  ///< The address that the loader fills in for the link with this number.
  };

  Kind kind = Kind::nowhere;
  std::uint64_t number = 0;

  static Location of(const x86::Gp& reg) { return {Kind::integer_register, reg.id()}; }
  static Location of(const x86::Xmm& reg) { return {Kind::real_register, reg.id()}; }
  bool operator==(const Location&) const = default;

  bool is_writable() const { return kind <= Kind::slot; }
  x86::Gpq integer_register() const { return x86::gpq(number); }
  x86::Xmm real_register() const { return x86::xmm(number); }
  x86::Mem memory(unsigned bytes) const { return x86::ptr(x86::rsp, static_cast<std::int32_t>(number), bytes); }
};

/// No value lives in these, nor in rax, rcx or rdx.
inline constexpr x86::Xmm kRealScratch = x86::xmm14;
inline constexpr x86::Xmm kSecondRealScratch = x86::xmm15;

}  // namespace cojvm::jit::direct

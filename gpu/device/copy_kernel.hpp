#pragma once

// Starting a copy costs microseconds however small it is, so a kernel makes many small ones, a block for each. The
// driver's cuMemcpyBatchAsync would do, but with driver 580 it ends in device faults when several threads call it.

#include "gpu/device/device.hpp"

namespace cojvm::gpu {

inline constexpr const char* kCopyKernelName = "copy_each";

/// Takes an array of DeviceCopy. Where both ends are aligned it copies whole words, and the rest as bytes.
inline constexpr const char* kCopyKernel = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry copy_each(.param .u64 copies) {
  .reg .pred %done;
  .reg .b32 %block, %thread, %threads, %byte;
  .reg .b64 %copy, %to, %from, %bytes, %in_words, %at, %step, %place, %word;
  mov.u32 %block, %ctaid.x;
  mov.u32 %thread, %tid.x;
  mov.u32 %threads, %ntid.x;
  ld.param.u64 %copy, [copies];
  mad.wide.u32 %copy, %block, 24, %copy;
  ld.global.u64 %to, [%copy];
  ld.global.u64 %from, [%copy + 8];
  ld.global.u64 %bytes, [%copy + 16];

  or.b64 %word, %to, %from;
  and.b64 %word, %word, 7;
  setp.ne.u64 %done, %word, 0;
  and.b64 %in_words, %bytes, -8;
  @%done mov.u64 %in_words, 0;
  mul.wide.u32 %at, %thread, 8;
  mul.wide.u32 %step, %threads, 8;
next_word:
  setp.ge.u64 %done, %at, %in_words;
  @%done bra rest;
  add.u64 %place, %from, %at;
  ld.global.u64 %word, [%place];
  add.u64 %place, %to, %at;
  st.global.u64 [%place], %word;
  add.u64 %at, %at, %step;
  bra next_word;

rest:
  mad.wide.u32 %at, %thread, 1, %in_words;
  cvt.u64.u32 %step, %threads;
next_byte:
  setp.ge.u64 %done, %at, %bytes;
  @%done ret;
  add.u64 %place, %from, %at;
  ld.global.u8 %byte, [%place];
  add.u64 %place, %to, %at;
  st.global.u8 [%place], %byte;
  add.u64 %at, %at, %step;
  bra next_byte;
}
)";
static_assert(sizeof(DeviceCopy) == 24);

}  // namespace cojvm::gpu

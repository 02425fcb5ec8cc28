#pragma once

// Raw memory is the first node's. These are for the others, and are safepoints.

#include <span>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// A plain read, from the thread's copies of pages, which last until the node's next acquire. False if the bytes span
/// two pages, or cannot be read.
bool read_cached_raw(JavaThread& thread, std::uintptr_t address, void* into, std::size_t count) noexcept;
/// The bytes travel in the calls. These throw if they lie beyond the end of a mapped file.
void read_raw(JavaThread& thread, std::uintptr_t address, std::span<std::uint8_t> into);
void write_raw(JavaThread& thread, std::uintptr_t address, base::ByteView bytes);
/// For bytes that the thread has just read from a file to there, and will likely copy next. They last as a page's do.
void remember_raw(std::uintptr_t address, base::Bytes bytes);
/// For a node that has changed raw memory in any other call that does not synchronize.
void outdate_cached_raw();

}  // namespace cojvm::vm::jdk

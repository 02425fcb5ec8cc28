#pragma once

#include <span>

#include "base/wire.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// Goes through a part of a byte array or of raw memory, on any node. Raw memory is the first node's, so elsewhere it
/// shows one copied piece at a time.
class ByteWindow {
 public:
  /// The caller keeps the array alive.
  ByteWindow(Object* array, std::int32_t offset, std::int32_t length);
  ByteWindow(std::int64_t address, std::int32_t length);

  std::size_t used() const { return used_; }
  std::size_t left() const { return length_ - used_; }

  /// The next bytes, which are not empty unless none are left. Their address is never null.
  std::span<std::uint8_t> to_read(JavaThread& thread);
  std::span<std::uint8_t> to_write();
  /// These go past the first bytes of that.
  void has_read(std::size_t count) { used_ += count; }
  void has_written(JavaThread& thread, std::size_t count);

  base::Bytes read_all(JavaThread& thread);

 private:
  std::uint8_t* start_;
  std::size_t length_;
  bool is_remote_;
  std::size_t used_ = 0;
  base::Bytes piece_;
};

}  // namespace cojvm::vm::jdk

#include "vm/jdk/byte_window.hpp"

#include "vm/jdk/raw_memory.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {
namespace {

constexpr std::size_t kPieceBytes = 64 << 10;

}  // namespace

ByteWindow::ByteWindow(Object* array, std::int32_t offset, std::int32_t length)
    : start_(array->elements<std::uint8_t>() + offset), length_(length), is_remote_(false) {}

ByteWindow::ByteWindow(std::int64_t address, std::int32_t length)
    : start_(reinterpret_cast<std::uint8_t*>(address)),
      length_(length),
      is_remote_(!the_vm.is_first_node && length != 0) {}

std::span<std::uint8_t> ByteWindow::to_read(JavaThread& thread) {
  if (!is_remote_ || left() == 0) return {start_ + used_, left()};
  piece_.resize(std::min(left(), kPieceBytes));
  read_raw(thread, reinterpret_cast<std::uintptr_t>(start_ + used_), piece_);
  return piece_;
}

std::span<std::uint8_t> ByteWindow::to_write() {
  if (!is_remote_ || left() == 0) return {start_ + used_, left()};
  piece_.resize(std::min(left(), kPieceBytes));
  return piece_;
}

void ByteWindow::has_written(JavaThread& thread, std::size_t count) {
  if (is_remote_) write_raw(thread, reinterpret_cast<std::uintptr_t>(start_ + used_), {piece_.data(), count});
  used_ += count;
}

base::Bytes ByteWindow::read_all(JavaThread& thread) {
  base::Bytes all;
  while (left() != 0) {
    const std::span<const std::uint8_t> piece = to_read(thread);
    all.insert(all.end(), piece.begin(), piece.end());
    has_read(piece.size());
  }
  return all;
}

}  // namespace cojvm::vm::jdk

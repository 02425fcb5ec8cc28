#include "vm/jdk/byte_window.hpp"

#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm::jdk {
namespace {

constexpr std::size_t kPieceBytes = 64 << 10;

base::Bytes read_raw(JavaThread& /*thread*/, const std::uint8_t* from, std::size_t count) {
  return {from, from + count};
}

void write_raw(JavaThread& /*thread*/, std::uint8_t* to, const base::Bytes& bytes) { std::ranges::copy(bytes, to); }

}  // namespace

ByteWindow::ByteWindow(Object* array, std::int32_t offset, std::int32_t length)
    : start_(array->elements<std::uint8_t>() + offset), length_(length), is_remote_(false) {}

ByteWindow::ByteWindow(std::int64_t address, std::int32_t length)
    : start_(reinterpret_cast<std::uint8_t*>(address)),
      length_(length),
      is_remote_(!the_vm.is_first_node && length != 0) {}

std::span<std::uint8_t> ByteWindow::to_read(JavaThread& thread) {
  if (!is_remote_ || left() == 0) return {start_ + used_, left()};
  return piece_ = consult_node<&read_raw>(thread, kFirstNode, start_ + used_, std::min(left(), kPieceBytes));
}

std::span<std::uint8_t> ByteWindow::to_write() {
  if (!is_remote_ || left() == 0) return {start_ + used_, left()};
  piece_.resize(std::min(left(), kPieceBytes));
  return piece_;
}

void ByteWindow::has_written(JavaThread& thread, std::size_t count) {
  if (is_remote_ && count != 0) {
    piece_.resize(count);
    consult_node<&write_raw>(thread, kFirstNode, start_ + used_, piece_);
  }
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

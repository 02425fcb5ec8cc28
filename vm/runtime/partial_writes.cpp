#include "vm/runtime/partial_writes.hpp"

#include <algorithm>
#include <cstring>

#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm {
namespace {

std::int64_t slot_bytes(const Class& klass) {
  return klass.is_array() ? bytes_of(klass.component->type) : heap::kSlotBytes;
}

/// A mirror's statics are taken to be narrow.
bool is_wide_field(const Class& klass, std::int64_t offset) {
  for (const Class* owner = &klass; owner != nullptr; owner = owner->super) {
    for (const Field& field : owner->fields) {
      if (field.offset == offset && !field.is_static()) return slots_of(field.type) == 2;
    }
  }
  return false;
}

void write_with_token(std::byte* place, const std::byte* source, std::int64_t bytes) {
  if (bytes == 0) return;
  JavaThread& thread = *JavaThread::current();
  the_vm.monitors->begin_access(thread, place, monitors::Access::write);
  std::memcpy(place, source, bytes);
  the_vm.monitors->end_access(thread);
}

}  // namespace

bool splits_slot(const Object* base, std::int64_t offset, std::int64_t bytes) {
  if (!the_vm.is_distributed || base == nullptr) return false;
  const Class& klass = class_of(base);
  const std::int64_t slot = slot_bytes(klass);
  const bool begins_second_field =
      std::ranges::binary_search(klass.shape.split_offsets, offset - heap::kHalfSlotBytes, std::less<std::int64_t>());
  if (offset % slot != 0 && !begins_second_field) return true;
  const std::int64_t rest = (offset + bytes) % slot;
  return rest != 0 && (klass.is_array() || is_wide_field(klass, offset + bytes - rest));
}

void write_split(Object* base, std::int64_t offset, const void* source, std::int64_t bytes) {
  const std::int64_t slot = slot_bytes(class_of(base));
  const std::int64_t head_bytes = std::min(bytes, (slot - offset % slot) % slot);
  const std::int64_t tail_bytes = (bytes - head_bytes) % slot;
  const auto* from = static_cast<const std::byte*>(source);
  std::byte* to = &base->at<std::byte>(offset);

  // The source may overlap the target, so the ends are read first.
  std::array<std::byte, heap::kSlotBytes> head{};
  std::array<std::byte, heap::kSlotBytes> tail{};
  std::copy_n(from, head_bytes, head.begin());
  std::copy_n(from + bytes - tail_bytes, tail_bytes, tail.begin());
  std::memmove(to + head_bytes, from + head_bytes, bytes - head_bytes - tail_bytes);
  write_with_token(to, head.data(), head_bytes);
  write_with_token(to + bytes - tail_bytes, tail.data(), tail_bytes);
}

}  // namespace cojvm::vm

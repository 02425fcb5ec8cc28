// Copies of arrays. Most are of a few bytes of a string, so the way to them is what counts.

#include <bit>

#include "jit/cpu/runtime_calls.hpp"

namespace cojvm::jit::runtime {
namespace {

/// By class id: one more than the shift from an index to bytes, for an array of primitives that has been copied before.
std::array<std::atomic<std::uint8_t>, kMaxClassIds> primitive_shifts;

/// For one to two words. Both loads come first, so the ranges may overlap.
template <typename Word>
void move_ends(std::byte* to, const std::byte* from, std::size_t bytes) {
  const Word first = *reinterpret_cast<const Word*>(from);
  const Word last = *reinterpret_cast<const Word*>(from + bytes - sizeof(Word));
  *reinterpret_cast<Word*>(to) = first;
  *reinterpret_cast<Word*>(to + bytes - sizeof(Word)) = last;
}

struct [[gnu::packed]] Eight {
  std::uint64_t bits;
};
struct [[gnu::packed]] Four {
  std::uint32_t bits;
};
struct [[gnu::packed]] Two {
  std::uint16_t bits;
};

// No other thread may see half a reference, which memmove does not promise.
void move_references(vm::ReferenceSlot* target, vm::ReferenceSlot* source, std::int32_t count) {
  Object* volatile* to = &target->without_barrier();
  Object* const volatile* from = &source->without_barrier();
  heap::dirty_cards(target, std::size_t{heap::kSlotBytes} * count);
  if (to < from) {
    for (std::int32_t i = 0; i < count; ++i) to[i] = from[i];
  } else {
    for (std::int32_t i = count; i-- > 0;) to[i] = from[i];
  }
}

[[gnu::noinline]] std::int32_t copy_other(Object* source, std::int32_t source_index, Object* target,
                                          std::int32_t target_index, std::int32_t count) {
  const Class* component = vm::class_of(source).component;
  if (component == nullptr) return 0;
  if (component->is_primitive()) {
    primitive_shifts[raw(source->class_id)] = std::bit_width(vm::bytes_of(component->type));
    return try_copy_array(source, source_index, target, target_index, count);
  }
  move_references(target->elements<Object*>() + target_index, source->elements<Object*>() + source_index, count);
  return 1;
}

}  // namespace

void move_bytes(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  if (bytes > 2 * sizeof(Eight)) {
    std::memmove(to, from, bytes);
  } else if (bytes >= sizeof(Eight)) {
    move_ends<Eight>(to, from, bytes);
  } else if (bytes >= sizeof(Four)) {
    move_ends<Four>(to, from, bytes);
  } else if (bytes >= sizeof(Two)) {
    move_ends<Two>(to, from, bytes);
  } else if (bytes != 0) {
    *to = *from;
  }
}

std::int32_t try_copy_array(Object* source, std::int32_t source_index, Object* target, std::int32_t target_index,
                            std::int32_t count) noexcept {
  if (source == nullptr || target == nullptr || source->class_id != target->class_id ||
      (source_index | target_index | count) < 0 || count > source->length - source_index ||
      count > target->length - target_index) {
    return 0;
  }
  const int shift = primitive_shifts[raw(source->class_id)].load(std::memory_order_relaxed) - 1;
  if (shift < 0) return copy_other(source, source_index, target, target_index, count);
  std::byte* to = target->elements<std::byte>() + (static_cast<std::size_t>(target_index) << shift);
  const std::byte* from = source->elements<std::byte>() + (static_cast<std::size_t>(source_index) << shift);
  move_bytes(to, from, static_cast<std::size_t>(count) << shift);
  return 1;
}

}  // namespace cojvm::jit::runtime

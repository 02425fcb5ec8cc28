// Object.clone and System.arraycopy.

#include <cstring>

#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/objects.hpp"

namespace cojvm::vm {
namespace {

constexpr auto kBadIndex = Exception::array_index_out_of_bounds;
constexpr auto kBadStore = Exception::array_store;

/// Whole slots at a time: a racing reader must never see half a reference, or half a long.
void move_slots(void* target, const void* source, std::size_t count) {
  auto* to = static_cast<std::uint64_t*>(target);
  const auto* from = static_cast<const std::uint64_t*>(source);
  heap::dirty_cards(target, count * heap::kSlotBytes);
  if (to <= from || to >= from + count) {
    for (std::size_t index = 0; index < count; ++index) {
      to[index] = from[index];
      asm("" : "+r"(to));  // Keeps the loop from becoming memmove.
    }
  } else {
    for (std::size_t index = count; index-- > 0;) {
      to[index] = from[index];
      asm("" : "+r"(to));
    }
  }
}

void move_elements(BasicType type, void* target, const void* source, std::size_t count) {
  if (type == BasicType::reference) return move_slots(target, source, count);
  std::memmove(target, source, count * bytes_of(type));
}

std::string array_text(const Class& array_class) {
  const BasicType type = array_class.component->type;
  return std::string(type == BasicType::reference ? "object array" : primitive_name(type));
}

void check_copy_range(JavaThread& thread, Object* array, std::int32_t index, std::int32_t count,
                      std::string_view role) {
  const std::int64_t end = std::int64_t{index} + count;
  if (index >= 0 && end <= array->length) return;
  throw_new(thread, kBadIndex, "arraycopy: {}{} index {} out of bounds for {}[{}]", index < 0 ? "" : "last ", role,
            index < 0 ? index : end, array_text(class_of(array)), array->length);
}

void copy_checking_each(JavaThread& thread, const Class& source_class, ReferenceSlot* from, const Class& target_class,
                        ReferenceSlot* to, std::int32_t count) {
  const Class& wanted = *target_class.component;
  for (std::int32_t index = 0; index < count; ++index) {
    Object* element = from[index];
    if (element != nullptr && !class_of(element).is_subtype_of(wanted)) {
      const std::string declared = source_class.component->java_name();
      if (!wanted.is_subtype_of(*source_class.component)) {
        throw_new(thread, kBadStore, "arraycopy: type mismatch: can not copy {}[] into {}[]", declared,
                  wanted.java_name());
      }
      throw_new(thread, kBadStore,
                "arraycopy: element type mismatch: can not cast one of the elements of {}[] to the type of the "
                "destination array, {}",
                declared, wanted.java_name());
    }
    to[index] = element;
  }
}

}  // namespace

Object* clone_object(JavaThread& thread, Object* original) {
  Class& klass = class_of(original);
  if (klass.is_array()) {
    Object* copy = new_array(thread, klass, original->length);
    move_elements(klass.component->type, copy + 1, original + 1, original->length);
    return copy;
  }
  if (!klass.is_cloneable) throw_new(thread, Exception::clone_not_supported, klass.java_name());
  Object* copy = new_instance(thread, klass);
  move_slots(copy, original, klass.shape.instance_bytes / heap::kSlotBytes);  // The header may hold a field.
  return copy;
}

void copy_array(JavaThread& thread, Object* source, std::int32_t source_index, Object* target,
                std::int32_t target_index, std::int32_t count) {
  const Class& source_class = class_of(non_null(thread, source));
  const Class& target_class = class_of(non_null(thread, target));
  if (!source_class.is_array())
    throw_new(thread, kBadStore, "arraycopy: source type {} is not an array", source_class.java_name());
  if (!target_class.is_array())
    throw_new(thread, kBadStore, "arraycopy: destination type {} is not an array", target_class.java_name());
  const BasicType type = source_class.component->type;
  if (type != target_class.component->type) {
    throw_new(thread, kBadStore, "arraycopy: type mismatch: can not copy {}[] into {}[]", array_text(source_class),
              array_text(target_class));
  }
  if (count < 0 && source_index >= 0 && target_index >= 0)
    throw_new(thread, kBadIndex, "arraycopy: length {} is negative", count);
  if (source_index >= 0 && target_index < 0) check_copy_range(thread, target, target_index, count, "destination");
  check_copy_range(thread, source, source_index, count, "source");
  check_copy_range(thread, target, target_index, count, "destination");
  if (&source_class != &target_class && !source_class.is_subtype_of(target_class)) {
    return copy_checking_each(thread, source_class, source->elements<Object*>() + source_index, target_class,
                              target->elements<Object*>() + target_index, count);
  }
  const std::size_t width = bytes_of(type);
  move_elements(type, target->elements<char>() + target_index * width, source->elements<char>() + source_index * width,
                count);
}

}  // namespace cojvm::vm

#include "vm/jdk/boxes.hpp"

#include "vm/jdk/known.hpp"

namespace cojvm::vm::jdk {
namespace {

/// In the order of kPrimitiveLetters.
const std::array kBoxClasses{KnownClass("java/lang/Boolean"),   KnownClass("java/lang/Byte"),
                             KnownClass("java/lang/Character"), KnownClass("java/lang/Short"),
                             KnownClass("java/lang/Integer"),   KnownClass("java/lang/Long"),
                             KnownClass("java/lang/Float"),     KnownClass("java/lang/Double")};

/// A box has one field.
void* contents(Object* box) {
  return &box->at<std::byte>(class_of(box).shape.has_field_in_header ? offsetof(Object, length) : heap::kHeaderBytes);
}

template <typename From>
Value convert(From value, BasicType to) {
  if (to == BasicType::double_) return Value::of(static_cast<double>(value));
  if (to == BasicType::float_) return Value::of(static_cast<float>(value));
  return Value::of(static_cast<std::int64_t>(value));
}

}  // namespace

Object* box(JavaThread& thread, TypedValue primitive) {
  if (primitive.type == BasicType::void_) return nullptr;
  if (primitive.type == BasicType::reference) return primitive.value.object();
  Object* object = kBoxClasses[kPrimitiveLetters.find(raw(primitive.type))].allocate(thread);
  store_value(contents(object), primitive.type, primitive.value);
  return object;
}

std::optional<TypedValue> unbox(Object* object) {
  for (std::size_t index = 0; object != nullptr && index < kBoxClasses.size(); ++index) {
    const BasicType type{kPrimitiveLetters[index]};
    if (object->class_id == kBoxClasses[index]->id) return TypedValue{type, load_value(contents(object), type)};
  }
  return std::nullopt;
}

std::optional<Value> widen(TypedValue primitive, BasicType to) {
  if (primitive.type == to) return primitive.value;
  constexpr std::string_view kByWidth = "BSIJFD";
  const std::size_t from_rank = kByWidth.find(primitive.type == BasicType::char_ ? 'S' : raw(primitive.type));
  const std::size_t to_rank = kByWidth.find(raw(to));
  if (to_rank == std::string_view::npos || from_rank >= to_rank) return std::nullopt;
  if (primitive.type == BasicType::float_) return convert(primitive.value.as<float>(), to);
  if (primitive.type == BasicType::long_) return convert(primitive.value.as<std::int64_t>(), to);
  return convert(primitive.value.as<std::int32_t>(), to);
}

}  // namespace cojvm::vm::jdk

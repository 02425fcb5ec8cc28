// java.lang.reflect.Array.

#include "vm/jdk/boxes.hpp"
#include "vm/jdk/builtins.hpp"

namespace cojvm::vm::jdk {
namespace {

constexpr auto kIllegalArgument = Exception::illegal_argument;
constexpr std::size_t kMaxDimensions = 255;

Class& component_of(JavaThread& thread, Object* array) {
  Class* component = class_of(non_null(thread, array)).component;
  if (component == nullptr) throw_new(thread, kIllegalArgument, "Argument is not an array");
  return *component;
}

void* element_address(JavaThread& thread, Object* array, std::int32_t index) {
  const BasicType type = component_of(thread, array).type;
  if (index < 0 || index >= array->length) throw_new(thread, Exception::array_index_out_of_bounds);
  return array->elements<char>() + std::size_t{bytes_of(type)} * index;
}

TypedValue load_element(JavaThread& thread, Object* array, std::int32_t index) {
  const BasicType type = component_of(thread, array).type;
  return {type, load_value(element_address(thread, array, index), type)};
}

Value widen_or_throw(JavaThread& thread, std::optional<TypedValue> primitive, BasicType to) {
  const std::optional<Value> widened = primitive ? widen(*primitive, to) : std::nullopt;
  if (!widened) throw_new(thread, kIllegalArgument, "argument type mismatch");
  return *widened;
}

void store_primitive(JavaThread& thread, Object* array, std::int32_t index, std::optional<TypedValue> primitive) {
  const BasicType type = component_of(thread, array).type;
  void* address = element_address(thread, array, index);
  store_value(address, type, widen_or_throw(thread, primitive, type));
}

template <char kType>
Value get_as(JavaThread& thread, Object* array, std::int32_t index) {
  return widen_or_throw(thread, load_element(thread, array, index), BasicType{kType});
}

template <char kType>
void set_from(JavaThread& thread, Object* array, std::int32_t index, Value value) {
  store_primitive(thread, array, index, TypedValue{BasicType{kType}, value});
}

void set(JavaThread& thread, Object* array, std::int32_t index, Object* value) {
  const Class& component = component_of(thread, array);
  if (component.is_primitive()) return store_primitive(thread, array, index, unbox(value));
  void* address = element_address(thread, array, index);
  if (value != nullptr && !class_of(value).is_subtype_of(component))
    throw_new(thread, kIllegalArgument, "array element type mismatch");
  *static_cast<ReferenceSlot*>(address) = value;
}

Object* make_array(JavaThread& thread, Class& component, std::span<const std::int32_t> lengths) {
  const std::size_t dimensions = lengths.size() + component.name.find_first_not_of('[');
  if (component.type == BasicType::void_ || lengths.empty() || dimensions > kMaxDimensions)
    throw_new(thread, kIllegalArgument);
  Class* klass = &component;
  for (std::size_t level = 0; level < lengths.size(); ++level) klass = &array_class_of(thread, *klass);
  return new_multi_array(thread, *klass, lengths);
}

const Builtins kArrayBuiltins(
    "java/lang/reflect/Array",
    {
        {"getLength(Ljava/lang/Object;)I",
         local<[](JavaThread& thread, Object* array) { return component_of(thread, array), array->length; }>},
        {"get(Ljava/lang/Object;I)Ljava/lang/Object;", local<[](JavaThread& thread, Object* array, std::int32_t index) {
           return box(thread, load_element(thread, array, index));
         }>},
        {"getBoolean(Ljava/lang/Object;I)Z", local<get_as<'Z'>>},
        {"getByte(Ljava/lang/Object;I)B", local<get_as<'B'>>},
        {"getChar(Ljava/lang/Object;I)C", local<get_as<'C'>>},
        {"getShort(Ljava/lang/Object;I)S", local<get_as<'S'>>},
        {"getInt(Ljava/lang/Object;I)I", local<get_as<'I'>>},
        {"getLong(Ljava/lang/Object;I)J", local<get_as<'J'>>},
        {"getFloat(Ljava/lang/Object;I)F", local<get_as<'F'>>},
        {"getDouble(Ljava/lang/Object;I)D", local<get_as<'D'>>},
        {"set(Ljava/lang/Object;ILjava/lang/Object;)V", local<set>},
        {"setBoolean(Ljava/lang/Object;IZ)V", local<set_from<'Z'>>},
        {"setByte(Ljava/lang/Object;IB)V", local<set_from<'B'>>},
        {"setChar(Ljava/lang/Object;IC)V", local<set_from<'C'>>},
        {"setShort(Ljava/lang/Object;IS)V", local<set_from<'S'>>},
        {"setInt(Ljava/lang/Object;II)V", local<set_from<'I'>>},
        {"setLong(Ljava/lang/Object;IJ)V", local<set_from<'J'>>},
        {"setFloat(Ljava/lang/Object;IF)V", local<set_from<'F'>>},
        {"setDouble(Ljava/lang/Object;ID)V", local<set_from<'D'>>},
        {"newArray(Ljava/lang/Class;I)Ljava/lang/Object;",
         local<[](JavaThread& thread, Class& component, std::int32_t length) {
           return make_array(thread, component, {&length, 1});
         }>},
        {"multiNewArray(Ljava/lang/Class;[I)Ljava/lang/Object;",
         local<[](JavaThread& thread, Class& component, Object* lengths) {
           const std::int32_t* first = non_null(thread, lengths)->elements<std::int32_t>();
           return make_array(thread, component, std::vector(first, first + lengths->length));
         }>},
    });

}  // namespace
}  // namespace cojvm::vm::jdk

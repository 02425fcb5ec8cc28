#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cojvm::vm {

/// Named by descriptor letters. Arrays are references.
enum class BasicType : char {
  void_ = 'V',
  boolean = 'Z',
  byte = 'B',
  char_ = 'C',
  short_ = 'S',
  int_ = 'I',
  long_ = 'J',
  float_ = 'F',
  double_ = 'D',
  reference = 'L',
};

inline constexpr std::string_view kPrimitiveLetters = "ZBCSIJFDV";

constexpr BasicType basic_type_of(std::string_view descriptor) {
  return descriptor[0] == '[' ? BasicType::reference : BasicType{descriptor[0]};
}

/// Places taken among the locals and on the operand stack.
constexpr unsigned slots_of(BasicType type) {
  return type == BasicType::void_ ? 0 : type == BasicType::long_ || type == BasicType::double_ ? 2 : 1;
}

constexpr unsigned bytes_of(BasicType type) {
  switch (type) {
    case BasicType::boolean:
    case BasicType::byte:
      return 1;
    case BasicType::char_:
    case BasicType::short_:
      return 2;
    case BasicType::int_:
    case BasicType::float_:
      return 4;
    default:
      return 8;
  }
}

/// A valid method descriptor, cut into field descriptors.
struct Signature {
  explicit Signature(std::string_view descriptor);
  std::vector<std::string_view> parameters;
  std::string_view result;
};

/// Of a valid method descriptor, without a receiver.
unsigned parameter_slots(std::string_view descriptor);

bool is_class_name(std::string_view name);
bool is_field_name(std::string_view name);
bool is_method_name(std::string_view name);
bool is_field_descriptor(std::string_view descriptor);
bool is_method_descriptor(std::string_view descriptor);

}  // namespace cojvm::vm

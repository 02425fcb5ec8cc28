#pragma once

#include <cstdint>

#include "vm/model/value.hpp"

namespace cojvm::vm {

/// A view of activations that a continuation has taken off the stack, innermost first. They lie in the heap, in a form
/// that means the same on every node:
///
///     Object[]  | the long[] | the outer FrozenFrames, or null | the activations' references ... |
///     long[]    | Header | a PackedLocation for each activation ... | their numbers ... |
///
/// Only what an activation still needs is kept, and its location tells what that is.
class FrozenFrames {
 public:
  struct Header {
    std::uint32_t count;
    /// With those of the outer ones.
    std::uint32_t total_count;
    /// How many of each have been thawed.
    std::uint32_t thawed, thawed_numbers, thawed_references;
    std::uint32_t filler;
  };
  static constexpr unsigned kOwnReferences = 2, kHeaderWords = sizeof(Header) / sizeof(Value);

  explicit FrozenFrames(Object* array) : array_(array) {}

  ReferenceSlot& words() const { return array_->elements<Object*>()[0]; }
  ReferenceSlot& outer() const { return array_->elements<Object*>()[1]; }
  ReferenceSlot* references() const { return array_->elements<Object*>() + kOwnReferences; }
  Header& header() const { return *static_cast<Object*>(words())->elements<Header>(); }
  Value* locations() const { return static_cast<Object*>(words())->elements<Value>() + kHeaderWords; }
  Value* numbers() const { return locations() + header().count; }

 private:
  Object* array_;
};

}  // namespace cojvm::vm

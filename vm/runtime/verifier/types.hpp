#pragma once

// The verifier's view of values, as in JVMS 4.10.1.2.

#include <deque>
#include <stdexcept>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::verifier {

/// Becomes VerifyError.
struct Rejected : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* complaint) {
  if (!holds) throw Rejected(complaint);
}

/// A long or double takes two places; the second is `second_half`.
struct Type {
  enum Kind : std::uint8_t {
    top,
    int_,
    float_,
    long_,
    double_,
    second_half,
    return_address,
    uninitialized_this,
    uninitialized,
    null,
    object,
  };

  Kind kind = top;
  std::uint32_t bci = 0;  ///< Of an uninitialised object's `new`, or of a return address's subroutine.
  std::string_view name;  ///< Of an object's class, as in a class entry.

  static Type named(std::string_view class_name) { return {object, 0, class_name}; }
  static Type of(std::string_view descriptor);

  bool operator==(const Type&) const = default;
  bool is_wide() const { return kind == long_ || kind == double_; }
  bool is_reference() const { return kind >= uninitialized_this; }
  bool is_array() const { return name.starts_with('['); }
};

struct State {
  std::vector<Type> locals;
  std::vector<Type> stack;
  bool this_is_uninitialized = false;

  bool operator==(const State&) const = default;
};

/// Relates types as one class's loader sees them, loading classes where names do not settle it.
class Hierarchy {
 public:
  Hierarchy(JavaThread& thread, Class& klass) : thread_(thread), class_(klass) {}

  Class& load(std::string_view name) const;
  bool is_assignable(const Type& from, const Type& to) const;
  bool is_assignable(const State& from, const State& to) const;
  /// The most specific type that both are assignable to.
  Type merge(const Type& first, const Type& second);
  Type array_of(std::string_view class_name);

 private:
  bool is_assignable(std::string_view from, std::string_view to) const;

  JavaThread& thread_;
  Class& class_;
  std::deque<std::string> made_names_;
};

}  // namespace cojvm::vm::verifier

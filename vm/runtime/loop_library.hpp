#pragma once

#include <optional>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// What parallel loops ask of a class library. Where a library differs from those that are known, the answer is no.
class LoopLibrary {
 public:
  enum class Role : std::uint8_t {
    none,
    /// Static. Gives a random double below one, from no particular sequence.
    uniform_double,
    /// Static. Gives the generator that stands for every thread's own.
    thread_generator,
    /// Advances the state of the thread's own generator, and gives it. The caller mixes its bits.
    next_seed,
    /// Adds its argument to a total, from any thread and in any order.
    adds_to_total,
  };

  /// The fields that lead from a new iterator to what it walks over.
  struct ListCursor {
    Field* position;
    std::vector<Field*> to_elements;
    /// Empty if the list fills its array.
    std::vector<Field*> to_size;
  };

  virtual ~LoopLibrary() = default;

  virtual Role role_of(const Method& method) = 0;
  /// Whether this signature-polymorphic method of such a handle adds atomically to an int or a long in an array.
  virtual bool adds_to_element(const Class& handle, std::string_view method) = 0;
  /// Whether threads may share its instances, whatever they call.
  virtual bool is_immutable(const Class& klass) = 0;
  /// Nothing unless an array holds the elements.
  virtual std::optional<ListCursor> cursor_of(Object* iterator) = 0;
  /// Lets one of the VM's own threads run Java code from now on. May throw Thrown.
  virtual void attach(JavaThread& thread) = 0;
};

}  // namespace cojvm::vm

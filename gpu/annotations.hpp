#pragma once

#include <vector>

#include "jit/frontend/control_flow.hpp"
#include "vm/model/class.hpp"

namespace cojvm::gpu {

/// An outermost @Parallel loop, or a loop of cojvm.jar that stands for a call in the program.
struct Nest {
  enum class Kind : std::uint8_t {
    marked,
    stray,  ///< A mark that belongs to no loop which can be entered.
    stream,
    blocks,
  };

  /// Of a for-each loop over a collection.
  struct Iterator {
    std::uint16_t local;
    std::uint32_t body_bci;
  };

  vm::Method* method;
  std::uint32_t entry_bci;  ///< The store that falls into the header.
  jit::LoopRange loop;
  std::vector<std::uint32_t> inner_headers;  ///< Of the @Parallel loops inside it.
  std::vector<std::uint16_t> reduced_locals;
  std::string problem;  ///< Why it cannot be a kernel, if the annotations alone tell.

  Kind kind = Kind::marked;
  /// The place in the program that the nest is named after.
  vm::Method* caller = method;
  std::uint32_t caller_bci = entry_bci;
  std::vector<int> marked_lines;
  std::optional<Iterator> iterator;
  /// Something but its test or an exception can end it.
  bool leaves_early = false;

  /// As in "Blur.apply:17".
  std::string name() const;
  /// Empty if the class has no names.
  std::string_view name_of_local(std::uint16_t local) const;
  /// For one that the loop assigns, as in "the variable sum".
  std::string describe_local(std::uint16_t local) const;
};

/// Malformed annotations count as none.
std::vector<Nest> find_nests(vm::Method& method);
/// The loop of a method of cojvm.jar, for a call in the program. All its sums may be taken in any order.
Nest offered_nest(Nest::Kind kind, vm::Method& loop, vm::Method& caller, std::uint32_t bci);

bool is_marked_reduce(const vm::Field& field);

}  // namespace cojvm::gpu

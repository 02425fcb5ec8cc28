#pragma once

#include <vector>

#include "jit/frontend/control_flow.hpp"
#include "vm/model/class.hpp"

namespace cojvm::gpu {

/// An outermost @Parallel loop.
struct Nest {
  vm::Method* method;
  std::uint32_t entry_bci;  ///< The store that falls into the header.
  jit::LoopRange loop;
  std::vector<std::uint32_t> inner_headers;  ///< Of the @Parallel loops inside it.
  std::vector<std::uint16_t> reduced_locals;
  std::string problem;  ///< Why it cannot be a kernel, if the annotations alone tell.

  /// As in "Blur.apply:17".
  std::string name() const;
};

/// Malformed annotations count as none.
std::vector<Nest> find_nests(vm::Method& method);

}  // namespace cojvm::gpu

#pragma once

#include "jit/frontend/control_flow.hpp"
#include "vm/model/class.hpp"

namespace cojvm::gpu {

/// A static method that makes some iterations of a loop, and that the interpreter and the JIT treat like any other. The
/// loop keeps its bytecode indices, and the method its name and number, so linking and stack traces go by the original.
///
/// It takes all the original's locals, the count of iterations and the number of a chunk. Then comes an array for each
/// of `results`, in which it leaves that local's last value, at that number.
///
/// It is this node's own, and lasts as long as its class. Throws jit::Refusal.
vm::Method& excerpt_of(vm::Method& method, jit::LoopRange loop, const std::vector<std::uint16_t>& results);

}  // namespace cojvm::gpu

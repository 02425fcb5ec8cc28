#pragma once

#include <vector>

#include "base/wire.hpp"
#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// An activation at a loop's header, without operands, in a form that means the same on every node.
struct PackedActivation {
  /// An Object[] of the references among the locals. Whoever holds this must keep it alive.
  Object* luggage = nullptr;
  std::uint32_t bci = 0;
  /// The other locals; zero for a reference.
  std::vector<Value> numbers;

  static bool can_hold(const InterpretedFrame& frame);
  /// The frame must be linked. Throws Thrown if memory runs out.
  static PackedActivation of(JavaThread& thread, const InterpretedFrame& frame);
  static PackedActivation read(base::WireReader& in);
  void write(base::WireWriter& out) const;
  /// Empties the luggage, which would otherwise keep alive what the activation has long dropped. No safepoint.
  void unpack(Value* locals) const;
};

}  // namespace cojvm::vm

#pragma once

// Activations, as stack walks and the collector see them.

#include "threads/thread.hpp"
#include "vm/model/class.hpp"

namespace cojvm::vm {

/// What a compiled Frame holds during one call.
struct Safepoint {
  /// Of the words that follow the Frame, those with live references.
  std::vector<std::uint32_t> live_slots;
  /// The objects that the code has built in.
  const std::vector<Object*>& constants;
};

/// A place in compiled code: a bytecode of a method, and the calls through which it was inlined.
struct CodeSite {
  Method* method;
  std::uint32_t bci;
  const CodeSite* inlined_at;  ///< Null in the outermost method.
  /// Null if the Frame is not the code's own, but that of a function of the VM which it has called.
  const Safepoint* safepoint = nullptr;
  /// Whether the code hands its activations to the interpreter if this call yields.
  bool can_yield = false;
};

/// One activation, on the native stack. It must be linked and current whenever it calls anything that can throw or
/// walk the stack; code that does neither needs none.
struct Frame {
  Frame* caller;
  Method* method;  ///< Null in compiled code, and in a Border.
  union {
    const Cell* pc;        ///< Interpreted; null in a native method.
    const CodeSite* site;  ///< Compiled; null in a Border.
  };
};

/// Also that of baseline code.
struct InterpretedFrame : Frame {
  Value* locals;
  Value* live_top;  ///< The operand stack's top when `pc` was saved.
  Value locked;     ///< A synchronized method's monitor.
  /// While the interpreter stands in for baseline code: where to note the place at which that shall go on.
  const void** way_back = nullptr;

  /// Must precede anything that can throw, call or reach a safepoint.
  void save(const Cell* at, Value* top) {
    pc = at;
    live_top = top;
  }
};

/// Stands for the pending exception while a continuation's activations are taken off the stack. It is no object.
inline constexpr std::uintptr_t kYielding = 8;
inline bool is_yield(const Object* pending) { return reinterpret_cast<std::uintptr_t>(pending) == kYielding; }

/// The interpreter has one cell for each byte of bytecode.
inline constexpr std::size_t kCellBytes = 8;

inline std::uint32_t bci_of(const Frame& interpreted) {
  const auto address = [](const Cell* cell) { return reinterpret_cast<std::uintptr_t>(cell); };
  return (address(interpreted.pc) - address(interpreted.method->cells.load(std::memory_order_relaxed))) / kCellBytes;
}

/// The locals that hold a reference before an instruction, whether or not it is still needed.
std::vector<bool> locals_with_references(const Method& method, std::uint32_t bci);
/// Those of them that the collector takes for roots.
std::vector<bool> locals_with_roots(const Method& method, std::uint32_t bci);

enum class CallArguments : std::uint8_t { dead, live };

/// For the collector: shows the references that a stopped thread's activation still needs, with or without the
/// arguments of its call in progress. Returns where its locals and operands begin on the stack.
const void* visit_interpreted_frame(const Frame& interpreted, CallArguments arguments,
                                    const threads::WordVisitor& visit);
/// For diagnosis: what a stopped thread's activation has locked, or is about to, innermost first. It goes by the code
/// that compilers emit for `synchronized`, so the caller must check each address before it uses it.
std::vector<Object*> presumed_monitors(const Frame& interpreted);
/// Call before any method is freed.
void forget_frame_layouts();

}  // namespace cojvm::vm

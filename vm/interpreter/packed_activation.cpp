#include "vm/interpreter/packed_activation.hpp"

#include "vm/classfile/bytecode.hpp"
#include "vm/classfile/frame_layout.hpp"
#include "vm/runtime/objects.hpp"

namespace cojvm::vm {

// A subroutine's return address points into this node's cells.
bool PackedActivation::can_hold(const InterpretedFrame& frame) {
  return frame.live_top == frame.locals + frame.method->max_locals && !has_subroutines(*frame.method->code);
}

PackedActivation PackedActivation::of(JavaThread& thread, const InterpretedFrame& frame) {
  const Method& method = *frame.method;
  PackedActivation packed{
      new_object_array(thread, method.max_locals), bci_of(frame), {frame.locals, frame.locals + method.max_locals}};
  // A local that is no root may point to freed memory, and the other node may take it for one.
  const std::vector<bool> references = locals_with_references(method, packed.bci);
  const std::vector<bool> roots = locals_with_roots(method, packed.bci);
  for (std::size_t local = 0; local < packed.numbers.size(); ++local) {
    const auto is_among = [&](const std::vector<bool>& locals) { return local < locals.size() && locals[local]; };
    if (is_among(roots)) references_in(packed.luggage)[local] = frame.locals[local].object();
    if (is_among(roots) || is_among(references)) packed.numbers[local] = {};
  }
  return packed;
}

PackedActivation PackedActivation::read(base::WireReader& in) {
  return {in.get<Object*>(), in.get<std::uint32_t>(), in.get_all<Value>()};
}

void PackedActivation::write(base::WireWriter& out) const { out.put(luggage).put(bci).put_all<Value>(numbers); }

void PackedActivation::unpack(Value* locals) const {
  for (std::size_t local = 0; local < numbers.size(); ++local) {
    ReferenceSlot& slot = references_in(luggage)[local];
    Object* const object = slot;
    locals[local] = object != nullptr ? Value::of(object) : numbers[local];
    if (object != nullptr) slot = nullptr;
  }
}

}  // namespace cojvm::vm

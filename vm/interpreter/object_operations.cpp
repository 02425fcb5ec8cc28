// Allocation, type checks and monitors.

#include "vm/interpreter/cell.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/synchronization.hpp"
#include "vm/runtime/working_arrays.hpp"

namespace cojvm::vm {
namespace {

[[gnu::noinline]] Object* try_new_instance(JavaThread& thread, Class& klass) {
  const auto make = [&] { return Value::of(guarded([&] { return new_instance(thread, klass); })); };
  const bool may_collect = !thread.has_room(klass.shape.instance_bytes, klass.shape.content);
  return (may_collect ? leave_java(thread, {}, make) : make()).object();
}

Object* make_array(JavaThread& thread, Class& klass, const Value* lengths, unsigned dimensions) {
  if (dimensions == 1) return new_array(thread, klass, lengths->as<std::int32_t>());
  std::vector<std::int32_t> counts(dimensions);
  for (unsigned index = 0; index < dimensions; ++index) counts[index] = lengths[index].as<std::int32_t>();
  return new_multi_array(thread, klass, counts);
}

[[gnu::noinline]] Object* try_new_array(JavaThread& thread, const Method& maker, Class& klass, const Value* lengths,
                                        unsigned dimensions) {
  const auto length = lengths->as<std::int32_t>();
  const bool lies_apart = is_working_array(maker, klass, length);
  const auto make = [&] {
    return Value::of(guarded([&] {
      return lies_apart ? new_working_array(thread, klass, length) : make_array(thread, klass, lengths, dimensions);
    }));
  };
  const bool may_collect =
      lies_apart || dimensions != 1 || !thread.has_room(array_bytes(klass, length), klass.shape.content);
  return (may_collect ? leave_java(thread, {}, make) : make()).object();
}

COJVM_HANDLER(allocate_instance) {
  frame.save(pc, sp);
  Object* object = try_new_instance(thread, *pc[1].klass);
  if (object == nullptr) [[unlikely]]
    COJVM_THROW();
  *sp = Value::of(object);
  COJVM_NEXT(3, sp + 1);
}

/// Only multianewarray, four bytes long, has a count of dimensions.
template <unsigned kLength>
COJVM_HANDLER(allocate_array) {
  frame.save(pc, sp);
  const unsigned dimensions = kLength == 4 ? pc[2].number : 1;
  Value* lengths = sp - dimensions;
  Object* array = try_new_array(thread, *frame.method, *pc[1].klass, lengths, dimensions);
  if (array == nullptr) [[unlikely]]
    COJVM_THROW();
  *lengths = Value::of(array);
  COJVM_NEXT(kLength, lengths + 1);
}

Linked link_allocation(JavaThread& thread, Method& method, const Instruction& instruction, Cell* pc) {
  if (instruction.op == Op::newarray) {
    pc[1].klass = &primitive_array_class(newarray_type(instruction.index));
    return {allocate_array<2>};
  }
  Class& klass = link_class(thread, *method.owner, instruction.index);
  if (instruction.op == Op::anewarray) {
    pc[1].klass = &array_class_of(thread, klass);
    return {allocate_array<3>};
  }
  pc[1].klass = &klass;
  if (instruction.op == Op::multianewarray) {
    pc[2].number = instruction.value;
    return {allocate_array<4>};
  }
  if ((klass.flags & flag::kAbstract) != 0) throw_new(thread, Exception::instantiation_error, klass.java_name());
  initialize(thread, klass);
  return {allocate_instance, klass.initialized};
}

template <bool kCasts>
COJVM_HANDLER(check_type) {
  Object* object = sp[-1].object();
  if (object == nullptr) COJVM_NEXT(3, sp);  // Null is also instanceof's zero.
  frame.save(pc, sp);
  pc[kProfileCell].types.note(object->class_id);
  const bool is_instance = class_of(object).is_subtype_of(*pc[1].klass);
  if constexpr (!kCasts) {
    sp[-1] = Value::of(is_instance);
  } else if (!is_instance) [[unlikely]] {
    raise_bad_cast(thread, object, *pc[1].klass);
    COJVM_THROW();
  }
  COJVM_NEXT(3, sp);
}

Linked link_type_check(JavaThread& thread, Method& method, const Instruction& instruction, Cell* pc) {
  pc[1].klass = &link_class(thread, *method.owner, instruction.index);
  return {instruction.op == Op::checkcast ? check_type<true> : check_type<false>};
}

/// Null passes without the class being loaded.
COJVM_HANDLER(check_unlinked_type) {
  if (sp[-1].object() == nullptr) COJVM_NEXT(3, sp);
  COJVM_GO(link_and_run<link_type_check>, pc, sp);
}

template <void (*Operation)(JavaThread&, Object*) noexcept>
COJVM_HANDLER(use_monitor) {
  if (sp[-1].object() == nullptr) [[unlikely]]
    COJVM_GO(throw_null_pointer, pc, sp);
  frame.save(pc, sp);
  Operation(thread, sp[-1].object());
  if (thread.pending_exception != nullptr) [[unlikely]]
    COJVM_THROW();
  COJVM_NEXT(1, sp - 1);
}

}  // namespace

Handler translate_object_operation(const Instruction& instruction) {
  const Op op = instruction.op;
  if (within(op, Op::new_, Op::anewarray) || op == Op::multianewarray) return link_and_run<link_allocation>;
  if (op == Op::checkcast || op == Op::instanceof) return check_unlinked_type;
  if (op == Op::monitorenter) return use_monitor<enter_monitor_from_java>;
  return op == Op::monitorexit ? use_monitor<exit_monitor> : nullptr;
}

}  // namespace cojvm::vm

// Fields and array elements.

#include "vm/interpreter/cell.hpp"
#include "vm/interpreter/watching.hpp"
#include "vm/runtime/classes/coherence.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm {
namespace {

template <typename T, bool kVolatile>
[[gnu::always_inline]] inline Value load(JavaThread& thread, heap::Stored<T>& place) {
  if constexpr (kVolatile) return Value::of(load_volatile(thread, place));
  return Value::of(place);
}

template <typename T, bool kVolatile>
[[gnu::always_inline]] inline void store(JavaThread& thread, heap::Stored<T>& place, Value value) {
  if constexpr (std::is_same_v<T, std::uint8_t>) value.bits &= 1;
  if constexpr (kVolatile) {
    store_volatile(thread, place, value.as<T>());
  } else {
    place = value.as<T>();
  }
}

/// The cells: | handler | offset | a static's mirror |.
template <typename T, bool kVolatile, bool kStatic, bool kStores>
COJVM_HANDLER(access_field) {
  Value* first = sp - (kStatic ? 0 : 1) - (kStores ? kSlotsOf<T> : 0);
  Object* object = kStatic ? pc[2].object : first->object();
  if (!kStatic && object == nullptr) [[unlikely]]
    COJVM_GO(throw_null_pointer, pc, sp);
  frame.pc = pc;  // So that --stats can place a page fault.
  if constexpr (kVolatile) frame.save(pc, sp);
  auto& place = object->at<T>(pc[1].number);
  if constexpr (kStores) {
    store<T, kVolatile>(thread, place, *(sp - kSlotsOf<T>));
    COJVM_NEXT(3, first);
  } else {
    *first = load<T, kVolatile>(thread, place);
    COJVM_NEXT(3, first + kSlotsOf<T>);
  }
}

[[gnu::noinline]] void report(const Method& method, const Cell* pc, Object* object, const void* place, unsigned bytes,
                              const Value* stored) {
  const int line = method.code->line_of(pc - method.cells.load(std::memory_order_relaxed));
  Watcher::current().note_access(object, place, bytes, line, stored != nullptr ? std::optional(*stored) : std::nullopt);
}

template <typename T, bool kStatic, bool kStores>
COJVM_HANDLER(watch_field) {
  const Value* value = sp - (kStores ? kSlotsOf<T> : 0);
  if (Object* object = kStatic ? pc[2].object : value[-1].object())
    report(*frame.method, pc, object, &object->at<T>(pc[1].number), sizeof(T), kStores ? value : nullptr);
  COJVM_GO((access_field<T, false, kStatic, kStores>), pc, sp);
}

template <typename T>
Handler watched_field_handler(Op op) {
  static constexpr std::array kHandlers{watch_field<T, true, false>, watch_field<T, true, true>,
                                        watch_field<T, false, false>, watch_field<T, false, true>};
  return kHandlers[distance(Op::getstatic, op)];
}

template <typename T, bool kVolatile>
Handler field_handler(Op op) {
  static constexpr std::array kHandlers{access_field<T, kVolatile, true, false>, access_field<T, kVolatile, true, true>,
                                        access_field<T, kVolatile, false, false>,
                                        access_field<T, kVolatile, false, true>};
  return kHandlers[distance(Op::getstatic, op)];
}

Linked link_field_access(JavaThread& thread, Method& method, const Instruction& access, Cell* pc) {
  const Field& field = link_field(thread, method, access);
  if (field.is_static()) initialize(thread, *field.owner);
  pc[1].number = field.offset;
  pc[2].object = field.owner->mirror;
  const bool is_volatile = field.has(flag::kVolatile) || is_coherent(*method.owner, field);
  const Handler handler = visit_storage(field.type, [&]<typename T>(T) {
    if (is_volatile) return field_handler<T, true>(access.op);
    return is_watched(method) ? watched_field_handler<T>(access.op) : field_handler<T, false>(access.op);
  });
  return {handler, !field.is_static() || field.owner->initialized};
}

template <typename T, bool kVolatile, bool kStores>
COJVM_HANDLER(access_element) {
  Value* first = sp - 2 - (kStores ? kSlotsOf<T> : 0);
  Object* array = first[0].object();
  const auto index = first[1].as<std::int32_t>();
  frame.pc = pc;
  if (array == nullptr) [[unlikely]]
    COJVM_GO(throw_null_pointer, pc, sp);
  if (static_cast<std::uint32_t>(index) >= static_cast<std::uint32_t>(array->length)) [[unlikely]] {
    frame.save(pc, sp);
    raise_bad_index(thread, index, array->length);
    COJVM_THROW();
  }
  if constexpr (kVolatile || (kStores && sizeof(T) == 1) || (kStores && std::is_pointer_v<T>)) frame.save(pc, sp);
  auto& place = array->elements<T>()[index];
  if constexpr (!kStores) {
    *first = load<T, kVolatile>(thread, place);
    COJVM_NEXT(1, first + kSlotsOf<T>);
  } else {
    Value value = first[2];
    if constexpr (std::is_pointer_v<T>) {
      if (value.object() != nullptr && !class_of(value.object()).is_subtype_of(*class_of(array).component))
          [[unlikely]] {
        raise_bad_store(thread, value.object());
        COJVM_THROW();
      }
    } else if constexpr (sizeof(T) == 1) {
      if (value.as<std::uint8_t>() > 1 && class_of(array).component->type == BasicType::boolean) value.bits &= 1;
    }
    store<T, kVolatile>(thread, place, value);
    COJVM_NEXT(1, first);
  }
}

template <typename T, bool kStores>
COJVM_HANDLER(watch_element) {
  const Value* value = sp - (kStores ? kSlotsOf<T> : 0);
  Object* array = value[-2].object();
  const auto index = value[-1].as<std::int32_t>();
  if (array != nullptr && index >= 0 && index < array->length)
    report(*frame.method, pc, array, &array->elements<T>()[index], sizeof(T), kStores ? value : nullptr);
  COJVM_GO((access_element<T, false, kStores>), pc, sp);
}

template <bool kStores>
Handler element_handler(const Method& method, BasicType type) {
  const bool is_coherent = (kStores ? is_coherent_element_store : is_coherent_element_load)(*method.owner, type);
  return visit_storage(type, [&]<typename T>(T) {
    if (is_coherent) return access_element<T, true, kStores>;
    return is_watched(method) ? watch_element<T, kStores> : access_element<T, false, kStores>;
  });
}

COJVM_HANDLER(array_length) {
  const Object* array = sp[-1].object();
  frame.pc = pc;
  if (array == nullptr) [[unlikely]]
    COJVM_GO(throw_null_pointer, pc, sp);
  sp[-1] = Value::of(array->length);
  COJVM_NEXT(1, sp);
}

}  // namespace

Handler translate_heap_access(const Method& method, const Instruction& instruction) {
  const Op op = instruction.op;
  if (within(op, Op::getstatic, Op::putfield)) return link_and_run<link_field_access>;
  if (within(op, Op::iaload, Op::saload)) return element_handler<false>(method, facts_of(op).type);
  if (within(op, Op::iastore, Op::sastore)) return element_handler<true>(method, facts_of(op).type);
  return op == Op::arraylength ? array_length : nullptr;
}

}  // namespace cojvm::vm

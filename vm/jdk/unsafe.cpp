// jdk.internal.misc.Unsafe's memory access. A null base means a raw address, which is the first node's memory.

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/libraries.hpp"
#include "vm/jdk/raw_memory.hpp"
#include "vm/jdk/reflection.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/partial_writes.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

using Int = std::int32_t;
using Long = std::int64_t;
using monitors::Access;

/// `place` is a base, and then an offset.
bool is_on_first_node(const Value* place) {
  if (place[0].object() != nullptr) return false;
  const base::ByteView image = mapped_image();
  return place[1].bits - reinterpret_cast<std::uintptr_t>(image.data()) >= image.size();
}

/// Runs here if it can reach all the bases, which are the arguments in these places.
template <auto Function, Synchronizes kSynchronizes, unsigned... kBases>
Value near_memory(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  const bool is_raw = (is_on_first_node(arguments + kBases) || ...);
  return (is_raw ? central<Function, kSynchronizes> : local<Function>)(thread, method, arguments);
}

template <auto Function>
constexpr Entry kAccessor = near_memory<Function, Synchronizes::both_ways, 1>;

bool is_remote(const Value* place) { return !the_vm.is_first_node && is_on_first_node(place); }

/// A plain store to raw memory is done when it returns, and orders nothing else.
template <auto Function>
Value plain_store(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  const Value result = near_memory<Function, Synchronizes::never, 1>(thread, method, arguments);
  if (is_remote(arguments + 1)) outdate_cached_raw();
  return result;
}

template <typename T>
T* address(Object* base, Long offset) {
  return reinterpret_cast<T*>(reinterpret_cast<std::uintptr_t>(base) + offset);
}

/// Any byte but zero reads as true.
template <Entry kGetByte>
Value get_boolean(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  return Value::of(kGetByte(thread, method, arguments).as<std::uint8_t>() != 0);
}

/// Only the lowest bit is stored.
template <Entry kPutByte>
Value put_boolean(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  const std::array narrowed{arguments[0], arguments[1], arguments[2], arguments[3], Value{arguments[4].bits & 1}};
  return kPutByte(thread, method, narrowed.data());
}

template <typename T>
T get(Object* /*unsafe*/, Object* base, Long offset) {
  T value;
  std::memcpy(&value, address<void>(base, offset), sizeof(T));
  return value;
}

template <typename T>
Value plain_load(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  if (!is_remote(arguments + 1)) return local<get<T>>(thread, method, arguments);
  T value;
  if (const NativeFrame frame(thread, method); read_cached_raw(thread, arguments[2].bits, &value, sizeof(value)))
    return Value::of(value);
  return central<get<T>, Synchronizes::never>(thread, method, arguments);
}

template <typename T>
void put(Object* /*unsafe*/, Object* base, Long offset, T value) {
  if (splits_slot(base, offset, sizeof(T))) return write_split(base, offset, &value, sizeof(T));
  std::memcpy(address<void>(base, offset), &value, sizeof(T));
  if (std::is_pointer_v<T> && base != nullptr) heap::dirty_card(address<void>(base, offset));
}

/// Raw memory needs no token: each forwarded access is a release and an acquire.
template <typename T, typename Operation>
T atomic(JavaThread& thread, Object* base, Long offset, Access access, Operation operation) {
  if (base == nullptr) return operation(std::atomic_ref<T>(*address<T>(base, offset)));
  return atomically(thread, base->at<T>(offset), access, operation);
}

template <typename T>
T get_volatile(JavaThread& thread, Object* /*unsafe*/, Object* base, Long offset) {
  return atomic<T>(thread, base, offset, Access::read, [](std::atomic_ref<T> cell) { return cell.load(); });
}

template <typename T>
T get_and_set(JavaThread& thread, Object* /*unsafe*/, Object* base, Long offset, T value) {
  return atomic<T>(thread, base, offset, Access::write, [=](std::atomic_ref<T> cell) { return cell.exchange(value); });
}

template <typename T>
T get_and_add(JavaThread& thread, Object* /*unsafe*/, Object* base, Long offset, T amount) {
  return atomic<T>(thread, base, offset, Access::write,
                   [=](std::atomic_ref<T> cell) { return cell.fetch_add(amount); });
}

template <typename T>
T exchange(JavaThread& thread, Object* /*unsafe*/, Object* base, Long offset, T expected, T value) {
  return atomic<T>(thread, base, offset, Access::write, [&](std::atomic_ref<T> cell) {
    cell.compare_exchange_strong(expected, value);
    return expected;
  });
}

template <typename T>
bool compare_and_set(JavaThread& thread, Object* unsafe, Object* base, Long offset, T expected, T value) {
  return exchange(thread, unsafe, base, offset, expected, value) == expected;
}

/// A token keeps other nodes out between a read and its compare-and-set, so LongAdder would never learn that it should
/// stripe. This kind may fail without a reason, and does so when threads on one machine would have collided.
bool compare_and_set_unless_contended(JavaThread& thread, Object* unsafe, Object* base, Long offset, Long expected,
                                      Long value) {
  if (base != nullptr && the_vm.monitors->take_sign_of_contention(thread, address<void>(base, offset))) return false;
  return compare_and_set(thread, unsafe, base, offset, expected, value);
}

void set_memory(Object* /*unsafe*/, Object* base, Long offset, Long bytes, std::int8_t value) {
  if (splits_slot(base, offset, bytes)) return write_split(base, offset, std::vector(bytes, value).data(), bytes);
  std::memset(address<void>(base, offset), value, bytes);
}

void copy_memory(Object* /*unsafe*/, Object* source, Long source_offset, Object* target, Long target_offset,
                 Long bytes) {
  const void* from = address<void>(source, source_offset);
  if (splits_slot(target, target_offset, bytes)) return write_split(target, target_offset, from, bytes);
  std::memmove(address<void>(target, target_offset), from, bytes);
}

void copy_over_network(JavaThread& thread, Object* /*unsafe*/, Object* source, Long source_offset, Object* target,
                       Long target_offset, Long bytes) {
  if (target == nullptr)
    return write_raw(thread, target_offset,
                     {address<std::uint8_t>(source, source_offset), static_cast<std::size_t>(bytes)});
  read_raw(thread, source_offset, {address<std::uint8_t>(target, target_offset), static_cast<std::size_t>(bytes)});
}

/// Between an array and raw memory, the bytes travel in the calls, and the array's pages stay where they are.
Value copy_anywhere(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  const Value* source = arguments + 1;
  const Value* target = arguments + 4;
  const bool is_sent = source->object() != nullptr && is_remote(target);
  const bool is_fetched = target->object() != nullptr && is_remote(source) &&
                          !splits_slot(target->object(), target[1].as<Long>(), target[3].as<Long>());
  if (is_sent || is_fetched) return lengthy<local<copy_over_network>>(thread, method, arguments);
  return near_memory<copy_memory, Synchronizes::both_ways, 1, 4>(thread, method, arguments);
}

void copy_swapping(Object* unsafe, Object* source, Long source_offset, Object* target, Long target_offset, Long bytes,
                   Long width) {
  const auto swap_elements = [&](char* first) {
    for (char* element = first; element < first + bytes; element += width) std::reverse(element, element + width);
  };
  if (!splits_slot(target, target_offset, bytes)) {
    copy_memory(unsafe, source, source_offset, target, target_offset, bytes);
    return swap_elements(address<char>(target, target_offset));
  }
  std::vector swapped(address<char>(source, source_offset), address<char>(source, source_offset + bytes));
  swap_elements(swapped.data());
  write_split(target, target_offset, swapped.data(), bytes);
}

Long offset_of_named(JavaThread& thread, Object* /*unsafe*/, Class& klass, Object* name) {
  const std::string wanted = to_utf8(name);
  const auto found = std::ranges::find(klass.fields, wanted, &Field::name);
  if (found == klass.fields.end()) throw_new(thread, Exception::internal_error, wanted);
  return found->offset;
}

Long offset_of_reflected(Object* /*unsafe*/, Object* field) { return reflected_field(field).offset; }

const Class& checked_component(JavaThread& thread, const Class& array_class) {
  if (!array_class.is_array()) throw_new(thread, Exception::illegal_argument, "not an array class");
  return *array_class.component;
}

Int load_average(Object* /*unsafe*/, Object* samples, Int count) {
  std::array<double, 3> loads{};
  const int taken = getloadavg(loads.data(), count);
  std::copy_n(loads.begin(), std::max(taken, 0), samples->elements<double>());
  return taken;
}

void full_fence(JavaThread& thread) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (the_vm.is_distributed) the_vm.monitors->full_fence(thread);
}

// Floats and doubles move as their bits.
// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define COJVM_GET(Name, Type) Name "(Ljava/lang/Object;J)" Type
#define COJVM_PUT(Name, Type) Name "(Ljava/lang/Object;J" Type ")V"
#define COJVM_ACCESSORS(Name, T, Type)                                                              \
  {COJVM_GET("get" Name, Type), plain_load<T>}, {COJVM_PUT("put" Name, Type), plain_store<put<T>>}, \
      {COJVM_GET("get" Name "Volatile", Type), kAccessor<get_volatile<T>>}, {                       \
    COJVM_PUT("put" Name "Volatile", Type), kAccessor<get_and_set<T>>                               \
  }
#define COJVM_UNALIGNED(Name, T, Type)                           \
  {COJVM_GET("get" Name "Unaligned", Type), plain_load<T>}, {    \
    COJVM_PUT("put" Name "Unaligned", Type), plain_store<put<T>> \
  }
#define COJVM_ATOMICS(Name, T, Type)                                                                   \
  {"compareAndSet" Name "(Ljava/lang/Object;J" Type Type ")Z", kAccessor<compare_and_set<T>>},         \
      {"compareAndExchange" Name "(Ljava/lang/Object;J" Type Type ")" Type, kAccessor<exchange<T>>}, { \
    "getAndSet" Name "(Ljava/lang/Object;J" Type ")" Type, kAccessor<get_and_set<T>>                   \
  }

// NOLINTEND(bugprone-macro-parentheses)

const Builtins kUnsafeBuiltins(
    "jdk/internal/misc/Unsafe",
    {
        {"registerNatives()V", nothing},
        {"getBoolean(Ljava/lang/Object;J)Z", get_boolean<plain_load<std::uint8_t>>},
        {"putBoolean(Ljava/lang/Object;JZ)V", put_boolean<plain_store<put<std::uint8_t>>>},
        {"getBooleanVolatile(Ljava/lang/Object;J)Z", get_boolean<kAccessor<get_volatile<std::uint8_t>>>},
        {"putBooleanVolatile(Ljava/lang/Object;JZ)V", put_boolean<kAccessor<get_and_set<std::uint8_t>>>},
        COJVM_ACCESSORS("Byte", std::int8_t, "B"),
        COJVM_ACCESSORS("Char", std::uint16_t, "C"),
        COJVM_ACCESSORS("Short", std::int16_t, "S"),
        COJVM_ACCESSORS("Int", Int, "I"),
        COJVM_ACCESSORS("Long", Long, "J"),
        COJVM_ACCESSORS("Float", Int, "F"),
        COJVM_ACCESSORS("Double", Long, "D"),
        COJVM_ACCESSORS("Reference", Object*, "Ljava/lang/Object;"),
        COJVM_UNALIGNED("Char", std::uint16_t, "C"),
        COJVM_UNALIGNED("Short", std::int16_t, "S"),
        COJVM_UNALIGNED("Int", Int, "I"),
        COJVM_UNALIGNED("Long", Long, "J"),
        COJVM_ATOMICS("Int", Int, "I"),
        COJVM_ATOMICS("Long", Long, "J"),
        COJVM_ATOMICS("Reference", Object*, "Ljava/lang/Object;"),
        {"getAndAddInt(Ljava/lang/Object;JI)I", kAccessor<get_and_add<Int>>},
        {"getAndAddLong(Ljava/lang/Object;JJ)J", kAccessor<get_and_add<Long>>},
        // On x86-64 a call is all the ordering that these two need.
        {"loadFence()V", nothing},
        {"storeFence()V", nothing},
        {"fullFence()V", local<full_fence>},
        {"allocateMemory0(J)J", central<[](Object*, Long bytes) { return std::malloc(bytes); }>},
        {"reallocateMemory0(JJ)J",
         central<[](Object*, Long block, Long bytes) { return std::realloc(address<void>(nullptr, block), bytes); }>},
        {"freeMemory0(J)V", central<[](Object*, Long block) { std::free(address<void>(nullptr, block)); }>},
        {"setMemory0(Ljava/lang/Object;JJB)V", plain_store<set_memory>},
        {"copyMemory0(Ljava/lang/Object;JLjava/lang/Object;JJ)V", copy_anywhere},
        {"copySwapMemory0(Ljava/lang/Object;JLjava/lang/Object;JJJ)V",
         near_memory<copy_swapping, Synchronizes::both_ways, 1, 4>},
        {"objectFieldOffset0(Ljava/lang/reflect/Field;)J", local<offset_of_reflected>},
        {"objectFieldOffset1(Ljava/lang/Class;Ljava/lang/String;)J", local<offset_of_named>},
        {"staticFieldOffset0(Ljava/lang/reflect/Field;)J", local<offset_of_reflected>},
        {"staticFieldBase0(Ljava/lang/reflect/Field;)Ljava/lang/Object;",
         local<[](Object*, Object* field) { return reflected_field(field).owner; }>},
        {"arrayBaseOffset0(Ljava/lang/Class;)I", local<[](JavaThread& thread, Object*, Class& klass) {
           return checked_component(thread, klass), heap::kHeaderBytes;
         }>},
        {"arrayIndexScale0(Ljava/lang/Class;)I", local<[](JavaThread& thread, Object*, Class& klass) {
           return bytes_of(checked_component(thread, klass).type);
         }>},
        {"shouldBeInitialized0(Ljava/lang/Class;)Z",
         local<[](JavaThread& thread, Object*, Class& klass) { return !is_initialized_anywhere(thread, klass); }>},
        {"ensureClassInitialized0(Ljava/lang/Class;)V",
         local<[](JavaThread& thread, Object*, Class& klass) { initialize(thread, klass); }>},
        {"allocateInstance(Ljava/lang/Class;)Ljava/lang/Object;",
         local<[](JavaThread& thread, Object*, Class& klass) { return instantiate(thread, klass); }>},
        {"throwException(Ljava/lang/Throwable;)V", local<[](JavaThread& thread, Object*, Object* exception) {
           throw_object(thread, non_null(thread, exception));
         }>},
        {"getLoadAverage0([DI)I", central<load_average>},
        {"getUncompressedObject(J)Ljava/lang/Object;", refused},
    });
const Builtins kDistributedBuiltins("jdk/internal/misc/Unsafe",
                                    {{"weakCompareAndSetLongRelease(Ljava/lang/Object;JJJ)Z",
                                      kAccessor<compare_and_set_unless_contended>}},
                                    Builtins::When::several_nodes);

}  // namespace
}  // namespace cojvm::vm::jdk

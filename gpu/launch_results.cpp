// What a launch leaves in the loop's variables, and in the fields, arrays and counters that it reduces.

#include <numeric>

#include "gpu/launch.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::gpu {
namespace {

using vm::BasicType;
using vm::Value;
using Home = Accumulator::Home;

/// Gives the old value.
Value add_atomically(vm::JavaThread& thread, std::byte* place, BasicType type, Value amount) {
  const auto add = [&]<typename T>(T) {
    return Value::of(vm::atomically(thread, *reinterpret_cast<T*>(place), monitors::Access::write,
                                    [&](std::atomic_ref<T> cell) { return cell.fetch_add(amount.as<T>()); }));
  };
  return type == BasicType::int_ ? add(std::int32_t{}) : add(std::int64_t{});
}

}  // namespace

std::byte* Launch::address_of(const Place& place) const {
  vm::Object* holder = object(place.argument);
  if (holder == nullptr) return nullptr;
  const std::uint64_t width = vm::bytes_of(place.type);
  const std::uint64_t offset =
      place.offset + (place.index ? static_cast<std::uint32_t>(arguments_[*place.index]) * width : 0);
  const vm::Class& klass = vm::class_of(holder);
  return !klass.is_array() || offset + width <= vm::array_bytes(klass, holder->length)
             ? reinterpret_cast<std::byte*>(holder) + offset
             : nullptr;
}

Value Launch::value_of(const Accumulator& accumulator, const Value* locals) const {
  if (accumulator.home == Home::local) return locals[accumulator.local];
  const std::byte* place = accumulator.home == Home::place ? address_of(accumulator.place) : nullptr;
  return place != nullptr ? vm::load_value(place, accumulator.place.type) : Value{};
}

std::optional<std::string> Launch::find_obstacle() const {
  if (shares_accumulator())
    return "what it reduces also has another name in the loop: reduce into an array or a variable of its own";
  for (const Accumulator& accumulator : kernel_.accumulators) {
    if (accumulator.is_boolean && value_of(accumulator, locals_).as<std::uint32_t>() > 1)
      return "it tests a number that it reduces: make that a boolean";
  }
  if (kernel_.tickets && extent(0) > INT32_MAX / 2) return "it takes too many numbers from a counter: split the loop";
  return std::nullopt;
}

bool Launch::shares_accumulator() const {
  std::vector<Place> places;
  for (const Accumulator& one : kernel_.accumulators) {
    if (one.home == Home::place || one.home == Home::atomic_place) places.push_back(one.place);
  }
  if (kernel_.tickets) places.push_back(kernel_.tickets->counter);
  for (const BinnedArray& array : kernel_.binned)
    places.push_back({array.argument, heap::kHeaderBytes, {}, array.type});

  for (const Place& place : places) {
    const vm::Object* holder = object(place.argument);
    if (holder == nullptr) continue;
    const bool is_array = vm::class_of(holder).is_array();
    const auto is_same = [&](const Place& other) {
      return &other != &place && object(other.argument) == holder &&
             ((is_array && other.argument != place.argument) || address_of(other) == address_of(place));
    };
    const auto touches = [&](const Access& access) {
      return object(access.argument) == holder && (is_array || access.offset == place.offset);
    };
    if (std::ranges::any_of(places, is_same) || std::ranges::any_of(kernel_.accesses, touches)) return true;
    for (std::size_t i = 0; is_array && i < arguments_.size(); ++i) {
      if (kernel_.arguments[i].is_root && object(i) == holder) return true;
    }
  }
  return false;
}

void Launch::finish(const Outcome& outcome, Value* locals) const {
  std::array<Value, kMaxReductions> before{};
  for (std::size_t i = 0; i < kernel_.accumulators.size(); ++i) before[i] = value_of(kernel_.accumulators[i], locals);
  for (std::size_t i = 0; i < kernel_.accumulators.size(); ++i) {
    const Accumulator& accumulator = kernel_.accumulators[i];
    const Reduction& reduction = accumulator.reduction;
    const Total::Pick& pick = outcome.totals[i].pick;
    const Value total = reduction.is_choice() ? pick.value : outcome.totals[i].value(reduction);
    const bool changes = reduction.is_choice()
                             ? pick.position >= 0 && (reduction.key == reduction.position ||
                                                      reduction.beats(pick.key, before[reduction.key]))
                             : total.bits != reduction.identity().bits;
    if (!changes || accumulator.home == Home::none) continue;
    const Value result = reduction.is_choice() ? total : reduction.combine(before[i], total);
    if (accumulator.home == Home::local) {
      locals[accumulator.local] = result;
    } else if (accumulator.home == Home::adder) {
      const std::array<Value, 3> arguments{Value::of(object(accumulator.place.argument)), total};
      vm::invoke(thread_, *accumulator.adder, arguments.data());
    } else if (std::byte* place = address_of(accumulator.place); accumulator.home == Home::atomic_place) {
      add_atomically(thread_, place, reduction.type, total);
    } else if (place != nullptr) {
      vm::store_value(place, accumulator.place.type,
                      accumulator.place.type == BasicType::boolean ? Value{result.bits & 1} : result);
    }
  }
  for (const BinnedArray& array : kernel_.binned) add_bins(array, outcome.bins);
}

void Launch::add_bins(const BinnedArray& array, base::ByteView bins) const {
  vm::Object* target = object(array.argument);
  const bool is_float = array.type == BasicType::float_;
  const bool is_boolean = target != nullptr && vm::class_of(target).component->type == BasicType::boolean;
  for (std::int32_t i = 0; target != nullptr && i < target->length; ++i) {
    std::byte* place = target->elements<std::byte>() + std::size_t{vm::bytes_of(array.type)} * i;
    const Value old = array.is_atomic ? Value{} : vm::load_value(place, array.type);
    const std::optional<Value> result =
        array.bins.apply(bins, i, is_float ? Value::of(static_cast<double>(old.as<float>())) : old);
    if (!result) continue;
    if (array.is_atomic) {
      add_atomically(thread_, place, array.type, *result);
    } else {
      vm::store_value(place, array.type,
                      is_float     ? Value::of(static_cast<float>(result->as<double>()))
                      : is_boolean ? Value{result->bits & 1}
                                   : *result);
    }
  }
}

void Launch::advance(std::uint64_t count, Value* locals) const {
  for (const Induction& induction : kernel_.inductions) {
    const std::uint64_t distance = count * evaluator_.constant(induction.step);
    if (induction.cursor_offset != 0) {
      locals[induction.local].object()->at<std::int32_t>(induction.cursor_offset) +=
          static_cast<std::int32_t>(distance);
    } else {
      locals[induction.local].bits += distance;
    }
  }
}

void Launch::begin_counting() {
  const Tickets& tickets = *kernel_.tickets;
  arguments_[tickets.array] = Value::of(vm::new_array(thread_, vm::primitive_array_class(tickets.counter.type),
                                                      static_cast<std::int32_t>(extent(0))))
                                  .bits;
  arguments_[tickets.is_counting] = 1;
}

// One addition takes the whole range, so other threads may use the counter meanwhile.
void Launch::issue_tickets() {
  const Tickets& tickets = *kernel_.tickets;
  const auto issue = [&]<typename T>(T) {
    T* first = object(tickets.array)->elements<T>();
    const T total = std::reduce(first, first + extent(0));
    if (address_of(tickets.counter) == nullptr) return;
    const Value start = add_atomically(thread_, address_of(tickets.counter), tickets.counter.type, Value::of(total));
    std::exclusive_scan(first, first + extent(0), first, start.as<T>());
  };
  tickets.counter.type == BasicType::int_ ? issue(std::uint32_t{}) : issue(std::uint64_t{});
  arguments_[tickets.is_counting] = 0;
}

}  // namespace cojvm::gpu

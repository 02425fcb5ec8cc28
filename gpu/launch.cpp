#include "gpu/launch.hpp"

#include <algorithm>
#include <map>

#include "gpu/dependences.hpp"
#include "gpu/kernel/entry_points.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::gpu {
namespace {

/// Runs that lie closer are moved as one. They then share a page or lie on neighbours, so all between has their width.
constexpr std::size_t kLargestGap = 1024;

void widen(Window& window, std::uint64_t iterations) {
  const Wide travel = Wide{window.stride} * (iterations - 1);
  window.low = static_cast<std::int64_t>(std::clamp<Wide>(window.low + std::min<Wide>(travel, 0), 0, window.length));
  window.high = static_cast<std::int64_t>(std::clamp<Wide>(window.high + std::max<Wide>(travel, 0), -1, window.length));
  window.stride = 0;
  window.kind.is_overwritten = false;
}

void merge_window(Window& into, Window other, std::uint64_t iterations) {
  if (into.stride != other.stride) {
    widen(into, iterations);
    widen(other, iterations);
  }
  const std::int64_t low = std::min(into.low, other.low);
  const std::int64_t high = std::max(into.high, other.high);
  const auto overwrites = [&](const Window& one) {
    return one.kind.is_overwritten && one.low == low && one.high == high;
  };
  into.kind.is_overwritten = overwrites(into) || overwrites(other);
  into.kind.is_written |= other.kind.is_written;
  into.kind.is_read |= other.kind.is_read;
  into.low = low;
  into.high = high;
}

std::vector<Run> merge_runs(std::vector<Run> runs) {
  std::ranges::sort(runs, {}, &Run::begin);
  std::vector<Run> merged;
  for (const Run& run : runs) {
    if (run.size() == 0) continue;
    Run* last = merged.empty() ? nullptr : &merged.back();
    const bool is_near = last != nullptr && last->width == run.width && run.begin < last->end + kLargestGap;
    // Writing costs a twin and a way back, which large runs that are only read are spared.
    const bool is_alike = is_near && (run.begin < last->end || last->is_written == run.is_written ||
                                      (run.is_written ? last->size() : run.size()) < dsm::kPageBytes);
    if (!is_alike) {
      merged.push_back({run.begin, run.end, run.width, run.is_written});
      continue;
    }
    last->end = std::max(last->end, run.end);
    last->is_written |= run.is_written;
  }
  return merged;
}

bool stores_narrow_fields(const Kernel& kernel) {
  const auto is_narrow = [](const vm::Field* field) { return vm::bytes_of(field->type) < heap::kSlotBytes; };
  return std::ranges::any_of(kernel.indirect.stored_fields, is_narrow) ||
         std::ranges::any_of(kernel.accesses, [](const Access& access) {
           return access.is_store && !access.is_element && access.width < heap::kSlotBytes;
         });
}

}  // namespace

Launch::Launch(vm::JavaThread& thread, const Kernel& kernel, const vm::Value* locals)
    : thread_(thread),
      kernel_(kernel),
      locals_(locals),
      arguments_(kernel.arguments.size()),
      evaluator_(kernel.formulas, arguments_) {
  // A field is read only after its holder has been found to be of the class that has it.
  for (std::size_t i = 0; i < arguments_.size() && is_as_expected_; ++i) {
    const Argument& argument = kernel.arguments[i];
    arguments_[i] = argument.kind == Argument::Kind::formula ? evaluator_.constant(FormulaId(argument.detail))
                                                             : argument.evaluate(locals, arguments_);
    if (argument.expected_value) is_as_expected_ = arguments_[i] == *argument.expected_value;
    if (argument.type != vm::BasicType::reference) continue;
    vm::retain(object(i));
    if (argument.expected_class) {
      is_as_expected_ = (object(i) != nullptr ? &vm::class_of(object(i)) : nullptr) == *argument.expected_class;
    }
  }
}

Launch::~Launch() {
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (kernel_.arguments[i].type == vm::BasicType::reference) vm::release(object(i));
  }
}

const Reachable& Launch::reachable() {
  if (!reachable_) reachable_.emplace(thread_, kernel_, arguments_);
  return *reachable_;
}

bool Launch::suits_kernel(std::set<vm::Class*>& met) {
  if (!is_as_expected_ || kernel_.tested_types.empty()) return is_as_expected_;
  met.insert(reachable().classes.begin(), reachable().classes.end());
  return kernel_.knows(reachable().classes);
}

std::optional<std::string> Launch::find_obstacle() {
  for (const LoopBound& bound : kernel_.bounds) {
    if (evaluator_.measure(bound) || bound.dimension >= kParallelDimensions) continue;
    return "its index would wrap around or never reach the bound";
  }
  if (!evaluator_.is_reached(kParallelSet)) return "it has no iterations";
  if (Wide{extent(1)} * extent(2) > kMaxIterations) return "its inner loops have too many iterations";
  if (shares_accumulator()) return "its @Reduce array also has another name";
  return find_dependence(kernel_, evaluator_, arguments_);
}

bool Launch::shares_accumulator() const {
  for (const Accumulator& accumulator : kernel_.accumulators) {
    const vm::Object* array = accumulator.is_array ? locals_[accumulator.local].object() : nullptr;
    if (array == nullptr) continue;
    const auto is_same = [&](const Accumulator& other) {
      return other.is_array && locals_[other.local].object() == array;
    };
    if (std::ranges::count_if(kernel_.accumulators, is_same) > 1) return true;
    if (std::ranges::any_of(kernel_.accesses, [&](const Access& one) { return object(one.argument) == array; }))
      return true;
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (kernel_.arguments[i].is_root && object(i) == array) return true;
    }
  }
  return false;
}

double Launch::operations() const {
  constexpr std::uint64_t kAssumedTrips = 30;
  double total = 0;
  for (const Cost& cost : kernel_.costs) {
    double operations = cost.operations;
    for (unsigned d = 0; d < kDimensions; ++d) {
      if ((cost.dimensions >> d & 1) != 0)
        operations *= static_cast<double>(evaluator_.extent(d).value_or(kAssumedTrips));
    }
    total += operations;
  }
  return total;
}

bool Launch::proves_checks() const {
  return std::ranges::all_of(kernel_.provable_checks, [&](const ProvableCheck& check) {
    if (!check.length) return evaluator_.constant(check.tested) != 0;
    if (!evaluator_.interval_of_parts(check.tested)) return false;
    if (!evaluator_.is_reached(kernel_.formulas[raw(check.tested)].dimensions)) return true;
    const std::optional<Interval> indices = evaluator_.interval(check.tested);
    return indices && indices->low >= 0 && indices->high < evaluator_.constant(*check.length);
  });
}

/// Whether the iterations, one element each, leave no gaps, with the outermost loop moving slowest.
bool Launch::is_dense(const Affine& index) const {
  Wide covered = 1;
  for (unsigned d = kernel_.dimensions; d-- > 0;) {
    if (std::abs(index.factors[d]) != covered && (extent(d) > 1 || d == 0)) return false;
    covered *= extent(d);
  }
  return true;
}

Window Launch::window_of(const Access& access, bool never_fails) const {
  Window window = Window::whole(arguments_[access.argument], object(access.argument)->length,
                                {.width = access.width, .is_written = access.is_store, .is_read = !access.is_store});
  window.holds_references = !vm::class_of(object(access.argument)).component->is_primitive();
  if (!access.index || !evaluator_.interval(*access.index)) return window;
  const Affine index = *evaluator_.affine(*access.index);
  const Interval first = *evaluator_.interval(index, ~1);
  window.low = static_cast<std::int64_t>(first.low);
  window.high = static_cast<std::int64_t>(first.high);
  window.stride = index.factors[0];
  window.kind.is_overwritten = access.is_store && access.is_unconditional && never_fails && is_dense(index);
  return window;
}

void Launch::describe_memory(Job& job) {
  std::vector<Run> runs = reachable().runs();
  std::map<std::uintptr_t, Window> windows;
  for (const Window& window : reachable().large_arrays) windows.emplace(window.array, window);
  for (const Access& access : kernel_.accesses) {
    const std::uintptr_t holder = arguments_[access.argument];
    if (holder == 0) continue;
    // Behind a cast that fails, an access may not suit its object; then it is never made.
    const vm::Class& klass = vm::class_of(object(access.argument));
    if (access.is_element ? !klass.is_array() || vm::bytes_of(klass.component->type) != access.width : klass.is_array())
      continue;
    if (!access.is_element) {
      const std::uintptr_t slot = holder + access.offset - access.offset % heap::kSlotBytes;
      runs.push_back({slot, slot + heap::kSlotBytes, heap::kSlotBytes, access.is_store});
      continue;
    }
    const Window window = window_of(access, !job.may_fail);
    if (const auto [place, is_new] = windows.try_emplace(holder, window); !is_new) {
      merge_window(place->second, window, extent(0));
    }
  }
  for (const auto& [array, window] : windows) {
    // A smaller array might lie in a gap that a run spans.
    const bool is_large = std::cmp_greater(window.length * window.kind.width, dsm::kPageBytes);
    if ((window.has_own_pages() && !window.holds_references) || (is_large && !reachable().contains(array))) {
      job.windows.push_back(window);
    } else {
      runs.push_back(window.run_for(0, extent(0)));
    }
  }
  job.runs = merge_runs(std::move(runs));
  for (Run& run : job.runs) run.has_split_slots = run.width == heap::kSlotBytes && stores_narrow_fields(kernel_);
}

Job Launch::job(bool wants_device) {
  Job job{.kernel = kernel_.id,
          .wants_device = wants_device,
          .proofs = {.provable_checks = proves_checks()},
          .extents = {extent(0), extent(1), extent(2)},
          .operations = operations() / static_cast<double>(extent(0)),
          .arguments = arguments_};
  job.may_fail = !job.proofs.provable_checks || kernel_.has_other_checks;
  if (!wants_device) return job;
  describe_memory(job);
  // Not for the cores, where a racing store of null would crash the node.
  job.proofs.references = !reachable().has_null;
  return job;
}

void Launch::finish(const Outcome& outcome, vm::Value* locals) const {
  for (std::size_t i = 0; i < kernel_.accumulators.size(); ++i) {
    const auto& [local, is_array, reduction] = kernel_.accumulators[i];
    vm::Object* array = is_array ? locals[local].object() : nullptr;
    if (!is_array) {
      locals[local] = reduction.combine(locals[local], outcome.accumulators[i]);
    } else if (array != nullptr && array->length > 0) {
      void* first = array->elements<std::byte>();
      vm::store_value(first, reduction.type,
                      reduction.combine(vm::load_value(first, reduction.type), outcome.accumulators[i]));
    }
  }
  for (const Induction& induction : kernel_.inductions) {
    locals[induction.local].bits += extent(0) * evaluator_.constant(induction.step);
  }
}

}  // namespace cojvm::gpu

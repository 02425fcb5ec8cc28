#include "gpu/launch.hpp"

#include <algorithm>

#include "gpu/dependences.hpp"
#include "gpu/reach.hpp"

namespace cojvm::gpu {
namespace {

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

void add_window(std::vector<Window>& windows, const Window& window, std::uint64_t iterations) {
  const auto known = std::ranges::find(windows, window.array, &Window::array);
  known != windows.end() ? merge_window(*known, window, iterations) : windows.push_back(window);
}

void add_start(std::vector<Start>& starts, const Start& start, std::uint64_t iterations) {
  const auto known = std::ranges::find_if(starts, [&](const Start& other) {
    return other.slots.array == start.slots.array && !other.is_whole && other.leads_to_stores == start.leads_to_stores;
  });
  known != starts.end() ? merge_window(known->slots, start.slots, iterations) : starts.push_back(start);
}

}  // namespace

Launch::Launch(vm::JavaThread& thread, const Kernel& kernel, const vm::Value* locals)
    : thread_(thread),
      kernel_(kernel),
      locals_(locals),
      arguments_(room_.data(), kernel.arguments.size()),
      evaluator_(kernel.formulas, arguments_) {
  // A field is read only after its holder has been found to be of the class that has it.
  for (std::size_t i = 0; i < arguments_.size() && is_as_expected_; ++i) {
    const Argument& argument = kernel.arguments[i];
    arguments_[i] = argument.kind == Argument::Kind::formula ? evaluator_.constant(FormulaId(argument.detail))
                                                             : argument.evaluate(locals, arguments_);
    if (argument.expected_value) is_as_expected_ = arguments_[i] == *argument.expected_value;
    if (argument.expected_class) {
      is_as_expected_ = (object(i) != nullptr ? &vm::class_of(object(i)) : nullptr) == *argument.expected_class;
    }
    if (argument.least_length != 0 || argument.most_length != INT32_MAX) {
      const std::int32_t length = object(i) != nullptr ? object(i)->length : 0;
      is_as_expected_ &= length >= argument.least_length && length <= argument.most_length;
    }
  }
}

bool Launch::suits_kernel(std::set<vm::Class*>& met) {
  if (std::ranges::any_of(kernel_.uninitialized, [](const vm::Class* klass) { return klass->initialized.load(); }))
    return false;
  if (!is_as_expected_ || kernel_.tested_types.empty()) return is_as_expected_;
  bool knows_all = true;
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    if (!kernel_.arguments[i].is_root || arguments_[i] == 0) continue;
    const std::shared_ptr<const Reach> reach = reach_from(thread_, kernel_.paths, Origin::whole(arguments_[i]));
    met.insert(reach->classes.begin(), reach->classes.end());
    knows_all &= kernel_.knows(reach->classes);
  }
  return knows_all;
}

const char* Launch::measure() {
  for (const LoopBound& bound : kernel_.bounds) {
    if (evaluator_.measure(bound) || bound.dimension >= kParallelDimensions) continue;
    return "its index would wrap around or never reach the bound: check its step, or make it a long";
  }
  if (!evaluator_.is_reached(kParallelSet)) return kNoIterations.data();
  if (Wide{extent(1)} * extent(2) >= kMaxIterations)
    return "its inner loops have too many iterations: mark fewer of them";
  return nullptr;
}

std::optional<std::string> Launch::find_dependence() const {
  if (kernel_.block[0] != 0) return std::nullopt;
  return gpu::find_dependence(kernel_, evaluator_, arguments_);
}

bool Launch::meets_hazard() const {
  return std::ranges::any_of(kernel_.hazards, [&](const auto& pair) { return may_share(pair.first, pair.second); });
}

bool Launch::may_share(std::uint32_t first, std::uint32_t second) const {
  if (arguments_[first] == 0 || arguments_[second] == 0) return false;
  const auto arrays_from = [&](std::uint32_t argument) {
    if (!kernel_.arguments[argument].is_root) return std::vector<std::uintptr_t>{arguments_[argument]};
    return reach_from(thread_, kernel_.paths, Origin::whole(arguments_[argument]))->arrays_of_numbers;
  };
  const std::vector<std::uintptr_t> sorted = arrays_from(first);
  return arguments_[first] == arguments_[second] || std::ranges::any_of(arrays_from(second), [&](std::uintptr_t array) {
           return std::ranges::binary_search(sorted, array);
         });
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
  if (kernel_.block[0] == 0) return total;
  for (const std::uint32_t size : kernel_.grid_arguments) total *= static_cast<double>(arguments_[size]);
  return (total + 1) * static_cast<double>(volume_of(kernel_.block));
}

bool Launch::is_work_known() const {
  const auto is_measured = [&](const LoopBound& bound) { return evaluator_.extent(bound.dimension).has_value(); };
  return !kernel_.traits.has_open_loops && std::ranges::all_of(kernel_.bounds, is_measured);
}

bool Launch::proves_checks() const {
  const auto may_wrap = [&](const RowCheck& check) { return !evaluator_.interval_of_parts(check.index); };
  if (std::ranges::any_of(kernel_.row_checks, may_wrap)) return false;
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

/// Behind a cast that fails, an access may not suit its object; then it is never made.
bool Launch::suits(const Access& access) const {
  if (arguments_[access.argument] == 0) return false;
  const vm::Class& klass = vm::class_of(object(access.argument));
  if (!access.is_element) return !klass.is_array();
  return klass.is_array() && vm::bytes_of(klass.component->type) == access.width &&
         klass.component->is_primitive() != access.loads_reference;
}

bool Launch::find_row_needs(Job& job) const {
  for (const RowCheck& check : kernel_.row_checks) {
    const std::optional<Interval> indices = evaluator_.interval(check.index);
    if (!evaluator_.is_reached(kernel_.formulas[raw(check.index)].dimensions)) continue;
    if (!indices || indices->low < 0 || indices->high >= INT32_MAX) return false;
    job.row_needs.push_back({arguments_[check.argument], check.depth, static_cast<std::int32_t>(indices->high + 1)});
  }
  return job.proofs.provable_checks;  // Only that form of the kernel can leave them out.
}

bool Launch::writes_apart() const {
  const auto writes = [](const Access& access) { return access.is_store || access.leads_to_stores; };
  const auto writer = std::ranges::find_if(kernel_.accesses, writes);
  if (writer == kernel_.accesses.end() || !writer->is_element || !kernel_.paths.stored_fields.empty() ||
      std::ranges::any_of(kernel_.arguments, &Argument::is_loose)) {
    return false;
  }
  return std::ranges::all_of(kernel_.accesses, [&](const Access& other) {
    return other.argument == writer->argument ||
           (!writes(other) && arguments_[other.argument] != arguments_[writer->argument]);
  });
}

void Launch::describe_memory(Job& job) const {
  const Traits& traits = kernel_.traits;
  // A launch whose log of additions overflows is undone.
  const bool never_fails =
      !job.may_fail && !traits.checks_references && !traits.checks_rows && !traits.sums_reals_in_place;
  job.windows.reserve(kernel_.accesses.size());
  for (const Access& access : kernel_.accesses) {
    if (!suits(access)) continue;
    if (!access.is_element) {
      const std::uintptr_t slot = arguments_[access.argument] + access.offset - access.offset % heap::kSlotBytes;
      job.fields.push_back({slot, slot + heap::kSlotBytes, heap::kSlotBytes, access.is_store});
      continue;
    }
    const Window window = window_of(access, never_fails);
    add_window(job.windows, window, extent(0));
    if (access.loads_reference) add_start(job.starts, {window, false, access.leads_to_stores}, extent(0));
  }
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const Argument& argument = kernel_.arguments[i];
    if (argument.is_loose && arguments_[i] != 0)
      job.starts.push_back({{arguments_[i]}, true, argument.leads_to_stores});
  }
  job.proofs.row_lengths = find_row_needs(job);
  job.proofs.apart = job.inner_passes != 0 && writes_apart();
}

Job Launch::job() const {
  const Extents extents{extent(0), extent(1), extent(2)};
  Job job{.kernel = kernel_.id,
          .proofs = {.provable_checks = proves_checks()},
          .strands = Strands::of(extents),
          .extents = extents,
          .operations = operations() / static_cast<double>(extent(0)),
          .is_work_known = is_work_known(),
          .arguments = {arguments_.begin(), arguments_.end()}};
  for (std::size_t axis = 0; kernel_.block[0] != 0 && axis < job.blocks.size(); ++axis)
    job.blocks[axis] = arguments_[kernel_.grid_arguments[axis]];
  job.may_fail = !job.proofs.provable_checks || kernel_.has_other_checks;
  for (const LoopBound& bound : kernel_.bounds) {
    if (bound.dimension == kParallelDimensions) job.inner_passes = evaluator_.extent(bound.dimension).value_or(0);
  }
  return job;
}

}  // namespace cojvm::gpu

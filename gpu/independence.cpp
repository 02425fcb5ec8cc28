// Each iteration may write its own elements of arrays, and its own rows of an array of arrays.

#include "gpu/independence.hpp"

#include <numeric>

#include "gpu/reach.hpp"

namespace cojvm::gpu {
namespace {

/// Whether no two iterations use the same element of the array, under any of its names.
bool keeps_elements_apart(const Launch& launch, const vm::Object* array) {
  const Evaluator& evaluator = launch.evaluator();
  std::optional<Affine> first;
  Interval span{};
  bool are_all_same = true;
  for (const Access& access : launch.kernel().accesses) {
    if (launch.object(access.argument) != array) continue;
    if (!access.is_element || !access.index || !evaluator.interval(*access.index)) return false;
    const Affine index = *evaluator.affine(*access.index);
    const Interval own = *evaluator.interval(index, ~1);
    span = first ? Interval{std::min(span.low, own.low), std::max(span.high, own.high)} : own;
    if (!first) first = index;
    if (index.factors[0] != first->factors[0]) return false;
    are_all_same &= index.base == first->base && index.factors == first->factors;
  }
  const Wide stride = std::abs(first->factors[0]);
  if (span.high - span.low < stride) return true;
  // As in `a[k * n + i]`, where each has a column.
  const std::int64_t pitch = std::reduce(first->factors.begin() + 1, first->factors.end(), std::int64_t{0},
                                         [](std::int64_t a, std::int64_t b) { return std::gcd(a, b); });
  return are_all_same && stride != 0 && pitch >= stride * launch.iterations();
}

bool has_distinct_rows(const Launch& launch, const vm::Object* array) {
  const vm::Class* row = vm::class_of(array).component;
  if (row == nullptr || !row->is_array() || !row->component->is_primitive()) return false;
  const Origin origin = Origin::whole(reinterpret_cast<std::uintptr_t>(array));
  return std::cmp_equal(reach_from(launch.thread(), launch.kernel().paths, origin)->arrays_of_numbers.size(),
                        array->length);
}

}  // namespace

bool proves_independence(const Launch& launch) {
  const Kernel& kernel = launch.kernel();
  const bool writes_rows = !kernel.paths.stored_elements.empty();
  if (std::ranges::count(kernel.shared_stores, 0U, &SharedStore::dimension) != 0 ||
      !kernel.paths.stored_fields.empty() ||
      (writes_rows && std::ranges::any_of(kernel.arguments, &Argument::is_loose))) {
    return false;
  }
  std::set<std::uint32_t> used, written;
  for (const Access& access : kernel.accesses) {
    used.insert(access.argument);
    if (access.is_store || (writes_rows && access.leads_to_stores)) written.insert(access.argument);
  }
  for (std::uint32_t i = 0; i < kernel.arguments.size(); ++i) {
    if (kernel.arguments[i].is_root) used.insert(i);
  }
  return std::ranges::all_of(written, [&](std::uint32_t argument) {
    const vm::Object* array = launch.object(argument);
    if (array == nullptr) return true;
    if (!keeps_elements_apart(launch, array) ||
        (kernel.arguments[argument].is_root && !has_distinct_rows(launch, array)))
      return false;
    return std::ranges::none_of(used, [&](std::uint32_t other) {
      return launch.object(other) == array ? kernel.arguments[other].is_loose : launch.may_share(argument, other);
    });
  });
}

}  // namespace cojvm::gpu

#include "gpu/dependences.hpp"

#include <numeric>

namespace cojvm::gpu {
namespace {

class Dependences {
 public:
  Dependences(const Kernel& kernel, const Evaluator& evaluator, std::span<const std::uint64_t> arguments)
      : kernel_(kernel), evaluator_(evaluator), arguments_(arguments) {}

  std::optional<std::string> find() const {
    for (const Access& store : kernel_.accesses) {
      if (!store.is_store || store.may_collide || arguments_[store.argument] == 0) continue;
      for (const Access& other : kernel_.accesses) {
        if (arguments_[other.argument] != arguments_[store.argument] || other.offset != store.offset) continue;
        if (collide(store, other)) {
          return fmt::format(
              "line {} writes what another iteration uses at line {}: {}", store.line, other.line,
              store.is_element ? "write to a second array, or leave the mark off"
                               : "give each iteration an object of its own, or mark the field @Reduce if it is a sum");
        }
        if (crowd(store, other)) {
          return fmt::format(
              "line {} updates an array that has fewer elements than there are iterations: if it only adds to it, mark "
              "the array @Reduce",
              store.line);
        }
      }
    }
    // As in `clusters[key[i]].size++`.
    for (const Access& pick : kernel_.accesses) {
      if (!pick.leads_to_update || arguments_[pick.argument] == 0 || !is_crowded(pick)) continue;
      return fmt::format(
          "line {} updates one of fewer objects than there are iterations: if it only adds to them, mark their array "
          "@Reduce",
          pick.line);
    }
    for (const SharedStore& store : kernel_.shared_stores) {
      if (extent(store.dimension) == 1) continue;
      return fmt::format(
          "line {} may write the same place as another iteration: give each its own, or mark it @Reduce if it is a sum",
          store.line);
    }
    return std::nullopt;
  }

 private:
  /// One if it is unknown.
  Wide extent(unsigned dimension) const { return evaluator_.extent(dimension).value_or(1); }

  std::optional<Affine> index_of(const Access& access) const {
    if (!access.index || !evaluator_.is_reached(dimensions_of(access))) return std::nullopt;
    return evaluator_.affine(*access.index);
  }

  DimensionSet dimensions_of(const Access& access) const { return kernel_.formulas[raw(*access.index)].dimensions; }

  bool collide(const Access& store, const Access& other) const {
    const std::optional<Affine> written = index_of(store);
    const std::optional<Affine> touched = written ? index_of(other) : std::nullopt;
    if (!touched) return false;
    const Hindrance hindrance = std::max(store.hindrance, other.hindrance);
    const bool are_certain = hindrance == Hindrance::none;
    if (touched->factors != written->factors) {
      return are_certain && dimensions_of(other) == 0 && passes(*written, touched->base);
    }
    const Wide distance = magnitude(Wide{touched->base} - written->base);
    for (unsigned d = 0; d < kernel_.dimensions; ++d) {
      if (extent(d) == 1) continue;
      const Wide step = magnitude(written->factors[d]);
      if (step == 0) {
        // Only now does it show that a stride is zero. Indices that never move are among the kernel's shared stores.
        const bool has_stride = (dimensions_of(store) >> d & 1) != 0;
        if (distance == 0 && (has_stride || (store.is_unconditional && other.is_unconditional))) return true;
      } else if (distance == 0) {
        // Data can hardly keep the iterations apart in `if (near(i, k)) force[i + k] += x`.
        const bool may_meet = are_certain || (hindrance == Hindrance::data && !other.is_store);
        if (may_meet && overlaps_itself(*written, d)) return true;
      } else if (are_certain && distance % step == 0 && distance / step < extent(d)) {
        return true;
      }
    }
    return false;
  }

  static Wide magnitude(Wide value) { return value < 0 ? -value : value; }

  /// As in `a[i] /= a[0]`: whether the outermost loop moves the index over a fixed element.
  bool passes(const Affine& index, std::int64_t element) const {
    const Wide distance = Wide{element} - index.base;
    const Wide step = index.factors[0];
    return step != 0 && extent(0) > 1 && distance % step == 0 && distance / step >= 0 && distance / step < extent(0);
  }

  /// As in `a[i + k]`: whether some steps along a parallel dimension go as far as some along another dimension.
  bool overlaps_itself(const Affine& index, unsigned parallel) const {
    const auto step = static_cast<std::uint64_t>(magnitude(index.factors[parallel]));
    for (unsigned d = 0; d < kDimensions; ++d) {
      const auto other_step = static_cast<std::uint64_t>(magnitude(index.factors[d]));
      if (d == parallel || other_step == 0) continue;
      const std::uint64_t common = std::gcd(step, other_step);
      if (other_step / common < extent(parallel) && step / common < extent(d)) return true;
    }
    return false;
  }

  /// As in `bins[key[i]]++`.
  bool crowd(const Access& store, const Access& other) const {
    return !other.is_store && !other.index && is_crowded(store);
  }

  /// Whether the index tells nothing, but the iterations cannot each have an element of their own.
  bool is_crowded(const Access& access) const {
    if (!access.is_element || access.index) return false;
    return reinterpret_cast<const vm::Object*>(arguments_[access.argument])->length < extent(0) * extent(1) * extent(2);
  }

  const Kernel& kernel_;
  const Evaluator& evaluator_;
  std::span<const std::uint64_t> arguments_;
};

}  // namespace

std::optional<std::string> find_dependence(const Kernel& kernel, const Evaluator& evaluator,
                                           std::span<const std::uint64_t> arguments) {
  return Dependences(kernel, evaluator, arguments).find();
}

}  // namespace cojvm::gpu

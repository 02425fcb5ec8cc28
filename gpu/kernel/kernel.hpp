#pragma once

// A loop nest, outlined. Its code holds class ids but no native address, so it means the same on every node.

#include <deque>
#include <memory>
#include <set>
#include <variant>

#include "gpu/annotations.hpp"
#include "gpu/job.hpp"
#include "jit/frontend/failure.hpp"

namespace cojvm::gpu {

/// `{i32 failure site or 0, i32, i32} (ptr arguments, ptr accumulators, i64 k0, i64 k1, i64 k2)`: one iteration.
/// Arguments and accumulators are arrays of vm::Values.
inline constexpr const char* kIterationName = "iteration";
/// The same without the provable checks, and with indices that do not wrap.
inline constexpr const char* kProvenIterationName = "proven_iteration";
/// `i1 ()`: whether Proofs::row_lengths holds. It excuses those checks.
inline constexpr const char* kRowsAreLongName = "rows_are_long";

/// A GPU kernel's parameters have 4 KiB.
inline constexpr std::size_t kMaxArguments = 400;

/// A value that is the same in all iterations, and that the host finds before a launch.
struct Argument {
  enum class Kind : std::uint8_t {
    local,
    constant,
    field,
    length,
    element,
    formula,
    seed,   ///< A new random number for each launch.
    given,  ///< Zero until the launch sets it.
  };

  Kind kind;
  vm::BasicType type;
  /// The local's index, the constant, the field's offset, the argument that is the element's index, or the FormulaId.
  std::uint64_t detail = 0;
  std::uint32_t holder = 0;  ///< The earlier argument that this is read from. If that has no such part, this is zero.
  /// The kernel is only for objects of this class, or only for null.
  std::optional<vm::Class*> expected_class;
  /// The kernel is only for this number.
  std::optional<std::uint64_t> expected_value;
  /// The kernel is only for arrays of these lengths.
  std::int32_t least_length = 0, most_length = INT32_MAX;
  /// It is marked @Reduce, or is read from something that is.
  bool is_marked = false;
  std::string_view name;  ///< In the source, if that is known.
                          /// Whether the kernel uses it in ways that `Kernel::accesses` does not list.
  bool is_loose = false;
  /// That, or it loads references from it.
  bool is_root = false;
  /// For a loose one: whether the kernel may write to it, or to an object that it gets from it.
  bool leads_to_stores = false;

  /// For all kinds but formulas.
  std::uint64_t evaluate(const vm::Value* locals, std::span<const std::uint64_t> earlier) const;
};

/// What may keep an iteration that does not fail from making an access in each pass of the loops around it.
enum class Hindrance : std::uint8_t {
  none,
  data,      ///< Only tests of what it loads.
  anything,  ///< Also tests of the counters, and loops that are not counted or that end early.
};

/// An access to an argument's own memory.
struct Access {
  std::uint32_t argument;
  std::uint32_t offset;  ///< Of the field, or of element zero.
  std::uint8_t width;
  bool is_element;
  bool is_store;
  bool is_unconditional = false;  ///< Made once by every iteration that does not fail.
  Hindrance hindrance = Hindrance::anything;
  /// It loads a reference, and nothing but that decides which place the iteration goes on to update.
  bool leads_to_update = false;
  bool loads_reference = false;
  /// The kernel may write to that object, or to one that it gets from it.
  bool leads_to_stores = false;
  std::optional<FormulaId> index;
  int line = -1;
  vm::BasicType type = vm::BasicType::void_;
  bool is_marked = false;  ///< @Reduce.
  /// Half of an atomic addition, which other threads may make meanwhile.
  bool is_atomic = false;
  /// Part of an update that is right however the iterations meet.
  bool may_collide = false;
};

/// A store to a place that all iterations along a parallel dimension may use.
struct SharedStore {
  unsigned dimension;
  int line;
};

/// A check that the host may be able to make for all iterations: `index < length` unsigned, or a plain condition.
struct ProvableCheck {
  FormulaId tested;
  std::optional<FormulaId> length;
};

/// A range check on an array that lies `depth` references from an argument, the first of them an element.
struct RowCheck {
  FormulaId index;
  std::uint32_t argument;
  std::uint32_t depth;
};

/// An exception that the code makes itself: by a constructor, or by a static method that is sure to throw it. Their
/// arguments are the constant, if there is one, or else the failure's operands.
struct OwnException {
  vm::Method* maker;
  vm::Object* constant;
};

/// A path that the kernel leaves to ordinary code. The operands are the halves of the outermost iteration's number.
struct Departure {
  /// The whole loop must run again. Else the path is sure to throw, and only its iteration must.
  bool repeats_loop;
};

struct FailureSite {
  std::variant<jit::Failure, OwnException, Departure> failure;
  const vm::CodeSite* site;
};

struct Induction {
  std::uint16_t local;
  vm::BasicType type;
  FormulaId step;
  /// Unless it is zero, the local is an iterator, and its field at this offset advances.
  std::uint32_t cursor_offset = 0;
};

/// A field or an element of an argument that is the same in all iterations.
struct Place {
  std::uint32_t argument = 0;
  std::uint32_t offset = 0;
  std::optional<std::uint32_t> index;  ///< An argument that counts elements from the offset.
  vm::BasicType type = vm::BasicType::void_;

  bool operator==(const Place&) const = default;
};

struct Accumulator {
  /// Where the total goes.
  enum class Home : std::uint8_t { local, place, atomic_place, adder, none };

  Home home;
  Reduction reduction;
  std::uint16_t local = 0;
  Place place;                  ///< Of an adder, only the argument.
  vm::Method* adder = nullptr;  ///< The method that adds to it.
  bool is_marked = false;
  /// It is right only if the value before the loop is zero or one.
  bool is_boolean = false;
};

/// An array whose updates go to bins.
struct BinnedArray {
  std::uint32_t argument;
  vm::BasicType type;
  bool is_atomic;
  Bins bins;
};

/// As in `out[next.getAndIncrement()] = x`. A first launch stores what each iteration adds, the host turns that into
/// the values that the iterations would get in order, and a second launch uses those.
struct Tickets {
  Place counter;
  std::uint32_t array, is_counting;  ///< Arguments.
};

/// The rough cost of some code, and the loops that repeat it.
struct Cost {
  double operations;
  DimensionSet dimensions;
};

struct Kernel {
  KernelId id{};
  std::string bitcode;
  unsigned dimensions = 1;

  std::vector<Argument> arguments;
  std::vector<Formula> formulas;
  std::vector<LoopBound> bounds;  ///< Outer loops first.
  std::vector<Induction> inductions;
  std::vector<Accumulator> accumulators;
  std::vector<Access> accesses;
  Paths paths;
  Traits traits;
  std::vector<SharedStore> shared_stores;
  std::vector<Cost> costs;

  std::vector<ProvableCheck> provable_checks;
  std::vector<RowCheck> row_checks;
  bool has_other_checks = false;           ///< Than those, and the null checks of `traits`.
  std::vector<FailureSite> failure_sites;  ///< From site 1 on.
  std::deque<vm::CodeSite> code_sites;

  /// The kernel tells objects of these types apart, and of their subclasses it knows only `known_classes`.
  std::set<vm::Class*> tested_types;
  std::set<vm::Class*> known_classes;

  std::vector<BinnedArray> binned;
  std::optional<Tickets> tickets;
  /// A check may fail that would not be made in order, so after a failure the whole loop runs again.
  bool repeats_after_failure = false;
  /// Iterations can run twice, and additions can wait, only if the kernel gets to no array from both of a pair.
  std::set<std::pair<std::uint32_t, std::uint32_t>> hazards;
  /// Why some paths are left to ordinary code, if any are.
  std::string reason_for_departures;
  /// For a survey: classes that the loop may initialise, and whose static fields it could therefore not see.
  std::vector<vm::Class*> uninitialized;

  // For a block kernel.
  Sizes block{};
  std::array<std::uint32_t, 3> grid_arguments{};
  std::vector<SharedArray> shared_arrays;

  bool knows(const std::set<vm::Class*>& classes) const;
};

enum class Purpose : std::uint8_t {
  kernel,
  /// One without departures that repeat the loop.
  whole_kernel,
  /// No code, but the bounds, reductions and dependences of a loop that is to run as ordinary code.
  survey,
};

/// Outlines the nest for the objects that `locals` refers to now, and for those of `classes`. May load classes and run
/// Java code. Throws jit::Refusal.
std::unique_ptr<Kernel> build_kernel(vm::JavaThread& thread, const Nest& nest, const vm::Value* locals,
                                     std::set<vm::Class*> classes, Purpose purpose);

}  // namespace cojvm::gpu

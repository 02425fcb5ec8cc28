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

/// A value that is the same in all iterations, and that the host finds before a launch.
struct Argument {
  enum class Kind : std::uint8_t { local, constant, field, length, element, formula };

  Kind kind;
  vm::BasicType type;
  /// The local's index, the constant, the field's offset, the argument that is the element's index, or the FormulaId.
  std::uint64_t detail = 0;
  std::uint32_t holder = 0;  ///< The earlier argument that this is read from. If that has no such part, this is zero.
  /// The kernel is only for objects of this class, or only for null.
  std::optional<vm::Class*> expected_class;
  /// The kernel is only for this number.
  std::optional<std::uint64_t> expected_value;
  /// Whether the kernel reaches it, or objects from it, in ways that `Kernel::accesses` does not list.
  bool is_root = false;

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
  std::optional<FormulaId> index;
  int line = -1;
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

/// An exception that the code makes itself: by a constructor, or by a static method that is sure to throw it. Their
/// arguments are the constant, if there is one, or else the failure's operands.
struct OwnException {
  vm::Method* maker;
  vm::Object* constant;
};

struct FailureSite {
  std::variant<jit::Failure, OwnException> failure;
  const vm::CodeSite* site;
};

struct Induction {
  std::uint16_t local;
  vm::BasicType type;
  FormulaId step;
};

struct Accumulator {
  std::uint16_t local;
  bool is_array;
  Reduction reduction;
};

/// The rough cost of some code, and the loops that repeat it.
struct Cost {
  double operations;
  DimensionSet dimensions;
};

/// How a kernel gets from its roots to other objects, and what it may change there.
struct IndirectAccesses {
  bool loads_reference_elements = false;
  std::set<const vm::Field*> loaded_reference_fields;
  std::set<const vm::Field*> stored_fields;
  std::set<vm::BasicType> stored_elements;  ///< Boolean counts as byte.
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
  IndirectAccesses indirect;
  std::vector<SharedStore> shared_stores;
  std::vector<Cost> costs;

  std::vector<ProvableCheck> provable_checks;
  bool has_other_checks = false;
  std::vector<FailureSite> failure_sites;  ///< From site 1 on.
  std::deque<vm::CodeSite> code_sites;

  /// The kernel tells objects of these types apart, and of their subclasses it knows only `known_classes`.
  std::set<vm::Class*> tested_types;
  std::set<vm::Class*> known_classes;

  bool knows(const std::set<vm::Class*>& classes) const;
};

/// Outlines the nest for the objects that `locals` refers to now, and for those of `classes`. May load classes and run
/// Java code. Throws jit::Refusal.
std::unique_ptr<Kernel> build_kernel(vm::JavaThread& thread, const Nest& nest, const vm::Value* locals,
                                     std::set<vm::Class*> classes);

}  // namespace cojvm::gpu

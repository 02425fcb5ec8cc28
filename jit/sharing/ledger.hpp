#pragma once

// The first node keeps a ledger of who has the newest code for each unit, and who is making some. Each compilation in
// the cluster is an edition of its unit, numbered from one. Nodes with unlike processors have separate entries.

#include "base/wire.hpp"
#include "jit/cpu/code.hpp"

namespace cojvm::jit {

/// A unit, as every node knows it.
struct UnitName {
  static constexpr std::uint16_t kWhole = 0xFFFF;

  ClassId owner;
  std::uint16_t method_index;
  std::uint16_t loop_header = kWhole;

  static UnitName of(const vm::Method& method, std::optional<std::uint32_t> loop_header);
  auto operator<=>(const UnitName&) const = default;
};

/// For newer code than the node has.
struct Wish {
  UnitName unit;
  std::uint32_t edition = 0;
  /// Otherwise it only asks what there is.
  bool would_compile = false;
  base::Filler<3> filler;
};

struct Advice {
  /// The wish's index.
  std::uint32_t wish;
  std::uint32_t edition;
  NodeId holder;
  /// Otherwise the asking node shall make that edition, and must then `report`.
  bool exists;
  base::Filler<1> filler;
};

/// Says which wishes other nodes can meet. If none, it gives the node the first that nobody is working on. The wishes'
/// classes must be pinned.
std::vector<Advice> consult_ledger(vm::JavaThread& thread, const std::vector<Wish>& wishes);
/// Ends a node's turn with a unit.
void report_to_ledger(vm::JavaThread& thread, UnitName unit, bool has_made_code);

}  // namespace cojvm::jit

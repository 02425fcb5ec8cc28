#pragma once

#include <map>

#include "gpu/kernel/kernel.hpp"

namespace cojvm::gpu {

/// Thrown once the plan has changed, to translate the nest again.
struct Retry {};

/// How a nest is translated. The code depends on this and this on the code, so it grows with each attempt.
struct Plan {
  /// An instruction, and the calls through which it is inlined.
  using Site = std::vector<std::pair<const vm::Method*, std::uint32_t>>;

  /// One side of a branch that is not translated.
  struct Cut {
    enum class Kind : std::uint8_t {
      flag,      ///< The kernel is only for values with which it is not taken.
      throwing,  ///< These two are departures.
      rare,
    };
    Kind kind;
    bool is_jump;  ///< Else it is the side that falls through.
  };

  /// For a change that may give the arguments other numbers.
  [[noreturn]] void retry() {
    plain_places.clear();
    throw Retry{};
  }

  const Purpose purpose;
  std::set<const vm::Field*> written_fields;
  bool stores_reference_elements = false;
  /// Locals without a mark that are no inductions. They are reductions if no order of the updates changes a bit.
  std::set<std::uint16_t> presumed_reductions;
  /// The arguments and offsets that have turned out to be no reductions.
  std::set<std::pair<std::uint32_t, std::uint32_t>> plain_places;
  std::map<Site, Cut> cuts;
  std::string reason_for_departures;
  /// The atomic addition whose result is used.
  std::optional<Site> ticket;
};

}  // namespace cojvm::gpu

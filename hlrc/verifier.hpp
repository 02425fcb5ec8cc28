#pragma once

#include <optional>
#include <string>

#include "hlrc/protocol.hpp"

namespace cojvm::hlrc {

/// Checks a node's page table against the states that page_table.hpp allows, and against the protocol's lists. For use
/// between two calls of the Protocol. It touches no page.
class Verifier {
 public:
  explicit Verifier(const Protocol& protocol) : protocol_(protocol), pages_(protocol.pages_) {}

  /// The first thing that it finds wrong, if any.
  std::optional<std::string> find_flaw() const;
  /// What that costs.
  std::size_t pages_to_visit() const;

 private:
  /// These return null if the page is sound.
  const char* check_page(PageId id) const;
  const char* check_home_page(PageId id) const;
  const char* check_copy(PageId id) const;
  std::size_t count_boundaries() const;

  const Protocol& protocol_;
  const PageTable& pages_;
};

}  // namespace cojvm::hlrc

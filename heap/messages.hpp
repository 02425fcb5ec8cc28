#pragma once

#include <cstdint>

#include "base/ids.hpp"

// What nodes say on Channel::heap: a MessageKind, and then what it names.

namespace cojvm::heap {

enum class MessageKind : std::uint8_t {
  request,  ///< A Request, to the first node.
  answer,   ///< An Answer, from the first node.
  suggest,  ///< To the first node: the sender wants more collections of the cluster than this number.
  collect,  ///< A SoftReferences, from the first node.
  round,    ///< One node's part of an exchange within a collection.
  report,   ///< A CollectionReport, to the first node.
};

enum class SoftReferences : std::uint8_t { keep, clear };
enum class Ticket : std::uint64_t {};

struct Request {
  Ticket ticket;
  /// Zero asks for a collection.
  std::uint64_t bytes;
};

struct Answer {
  Ticket ticket;
  /// At least what was asked for, or zero.
  std::uint64_t bytes;
};

}  // namespace cojvm::heap

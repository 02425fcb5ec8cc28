#pragma once

#include <array>
#include <cstdint>

namespace cojvm::dsm {

/// Random bytes that only a job's nodes know. They exist nowhere but in memory, and in Open MPI's channel at the start.
struct JobSecret {
  static JobSecret generate();

  /// Opens every TCP connection; see dsm/gate.hpp.
  std::array<std::uint8_t, 32> for_connections;
  /// Is in every message, since RDMA has no connections that could be gated.
  std::uint64_t for_messages;
};

}  // namespace cojvm::dsm

#pragma once

// UCX trusts whoever reaches it. Over TCP a peer can have it write to any address, before a handler of ours sees
// anything, and its shared-memory segments are open to the user's whole group. It has no setting against either, so
// gate.cpp stands in for three functions that UCX's transports import from libucs.

#include "dsm/job_secret.hpp"

namespace cojvm::dsm {

/// From now on UCX's connections begin with the secret, it is given no connection that does not, and its segments are
/// the user's alone. Call once, before UCX starts.
void close_gate(const JobSecret& secret);

}  // namespace cojvm::dsm

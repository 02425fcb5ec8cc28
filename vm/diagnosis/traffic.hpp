#pragma once

// Blames a node's page faults and lock waits on classes and source lines.
//
// An episode has only an address, and only the slice's owner knows which object lies there. So a background thread asks
// the owners a few times a second. An object that has been collected by then is not found, or is taken for its
// successor.

#include "base/activity.hpp"
#include "base/wire.hpp"
#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm {

/// What lay at an address.
struct Subject {
  ClassId klass{};         ///< Zero: no object.
  bool is_mirror = false;  ///< The class's Class object, which holds its statics.
  base::Filler<3> filler;
};

struct Blame {
  Subject subject;
  PackedLocation location;  ///< Zero: no Java method.
  std::uint64_t episodes;
  std::uint64_t nanoseconds;
  base::Activity activity;
  base::Filler<7> filler;
};

void start_traffic_profile();
/// For the episode listener.
void note_traffic(const base::Episode& episode);
/// All that this node has noted so far.
std::vector<Blame> local_traffic(JavaThread& thread);

}  // namespace cojvm::vm

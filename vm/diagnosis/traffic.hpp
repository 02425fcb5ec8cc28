#pragma once

// Blames a node's page faults, lock waits and remote calls on classes, natives and source lines.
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
  PackedLocation location;  ///< Zero: none of the program's methods.
  std::uint64_t episodes;
  std::uint64_t nanoseconds;
  base::Activity activity;
  base::Filler<7> filler;
};

struct CallBlame {
  PackedLocation native;  ///< Zero: a service of the VM.
  PackedLocation location;
  std::uint64_t calls;
  std::uint64_t nanoseconds;
};

void start_traffic_profile();
/// For the episode listener.
void note_traffic(const base::Episode& episode);
/// All that this node has noted so far.
std::vector<Blame> local_traffic(JavaThread& thread);
std::vector<CallBlame> local_calls(JavaThread& thread);

}  // namespace cojvm::vm

#pragma once

// Code on its way to another node. The profiles and failed assumptions of its methods travel with it, so that the
// receiver can make the next version.

#include "jit/cpu/code.hpp"
#include "vm/runtime/cluster/metadata.hpp"

namespace cojvm::jit {

/// It is no safepoint.
base::Bytes pack(const Code& code, unsigned version, const FailedAssumptions& failed);

/// Fills in a new Code, which must count as in use, up to its `machine_code`. Returns its version. The cluster must not
/// have collected since it was packed.
unsigned unpack(vm::JavaThread& thread, base::ByteView parcel, Code& code, FailedAssumptions& failed);

}  // namespace cojvm::jit

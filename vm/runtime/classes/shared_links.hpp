#pragma once

// A reference links to the same thing on every node, so one node may take over another's results.

#include "vm/runtime/cluster/metadata.hpp"

namespace cojvm::vm {

/// All that this node has linked for the method's instructions and handlers. It is no safepoint.
void put_links(MetadataWriter& out, const Method& method);
void merge_links(MetadataReader& in, Method& method);

}  // namespace cojvm::vm

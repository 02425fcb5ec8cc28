#pragma once

namespace cojvm::vm {

/// Starts to record what --stats and --trace need. Call after `attach_to_node`, and before `Node::start`.
void start_diagnosis();

}  // namespace cojvm::vm

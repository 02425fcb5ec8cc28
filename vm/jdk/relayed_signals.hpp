#pragma once

namespace cojvm::vm::jdk {

/// On the first node: acts on a signal that another of the job's processes has received, unless this node has already.
/// `witness` stands for that process, and is not zero. For any thread, but not for a signal handler.
void take_relayed_signal(int number, unsigned witness);

}  // namespace cojvm::vm::jdk

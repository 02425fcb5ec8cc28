#pragma once

#include "base/options.hpp"
#include "dsm/node.hpp"
#include "heap/heap.hpp"
#include "monitors/monitors.hpp"
#include "threads/thread.hpp"

namespace cojvm::vm {

class Compiler;
class RegionRunner;

/// The parts of this node's runtime. JNI and the JDK's libraries allow one VM in a process, so this is a global.
struct Vm {
  const base::Options* options = nullptr;
  dsm::Node* node = nullptr;
  threads::Registry* threads = nullptr;
  heap::Heap* heap = nullptr;
  monitors::Monitors* monitors = nullptr;
  Compiler* compiler = nullptr;     ///< Null with -Xint.
  RegionRunner* regions = nullptr;  ///< Null: @Parallel loops run in order.
  bool is_distributed = false;
  bool is_first_node = true;
};

extern Vm the_vm;

/// Installs the VM's message handlers and collector client. Call once `the_vm` is filled in, before `Node::start` and
/// before the first JavaThread.
void attach_to_node();

/// On the first node, boots the class library and runs the program; on the others, serves it.
[[noreturn]] void run();

}  // namespace cojvm::vm

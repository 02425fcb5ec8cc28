#pragma once

#include "base/options.hpp"
#include "dsm/node.hpp"
#include "heap/heap.hpp"
#include "monitors/monitors.hpp"
#include "threads/thread.hpp"
#include "vm/model/class.hpp"

namespace cojvm::vm {

class Compiler;
struct Directory;
class Library;
class RegionRunner;
class SourceKernels;

/// The parts of this node's runtime. JNI and the JDK's libraries allow one VM in a process, so this is a global.
struct Vm {
  const base::Options* options = nullptr;
  dsm::Node* node = nullptr;
  threads::Registry* threads = nullptr;
  heap::Heap* heap = nullptr;
  monitors::Monitors* monitors = nullptr;
  Library* library = nullptr;
  /// The first entries of methods with bytecode, and of native methods.
  Entry bytecode_entry = nullptr;
  Entry native_entry = nullptr;
  Compiler* compiler = nullptr;     ///< Null with -Xint.
  RegionRunner* regions = nullptr;  ///< Null: @Parallel loops run in order.
  SourceKernels* source_kernels = nullptr;
  Directory* directory = nullptr;  ///< Null except on the first node.
  bool is_distributed = false;
  bool is_first_node = true;
};

extern Vm the_vm;

/// Installs the VM's message handlers and collector client. Call once `the_vm` has its parts, before `Node::start` and
/// before the first JavaThread.
void attach_to_node();

inline bool moves_threads() {
  const base::Options& options = *the_vm.options;
  return the_vm.is_distributed && (options.placement == base::PlacementMode::automatic || options.stress.move_threads);
}

/// As the program is told.
inline unsigned available_processors() {
  return the_vm.options->processors != 0 ? the_vm.options->processors : the_vm.node->cluster_cores();
}

inline bool has_continuations() { return the_vm.options->java_release >= 21; }

inline bool wants_statistics() { return the_vm.options->print_stats || !the_vm.options->stats_file.empty(); }

}  // namespace cojvm::vm

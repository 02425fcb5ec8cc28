#pragma once

#include <string>
#include <vector>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// The interpreter's view of @Parallel loops.
class RegionRunner {
 public:
  virtual ~RegionRunner() = default;

  /// For each parallel loop nest of the method, the bci of the istore or lstore (any store to a local will do) that
  /// falls into its header with an empty operand stack. Asked for methods that have annotations or type annotations in
  /// their code and are not the JDK's, possibly more than once. Runs no Java code.
  virtual std::vector<std::uint32_t> region_entries(Method& method) = 0;

  /// Called just after the store at `entry_bci`, with the method's Frame linked. Updates `locals` and returns the bci
  /// where execution goes on: the loop's exit, or its header to run (the rest of) it in order. With an exception
  /// pending, it is thrown at the returned bci. Lets no C++ exception out.
  virtual std::uint32_t run(JavaThread& thread, Method& method, std::uint32_t entry_bci, Value* locals) = 0;

  /// What the only loop of a method of cojvm.jar stands for.
  enum class Offer : std::uint8_t { stream, blocks };
  /// Runs that loop as a kernel for the program's call that is under way, and updates `locals`. If it returns false,
  /// the caller must do all the work in another way. It may leave an exception pending.
  virtual bool offer(JavaThread& thread, Offer kind, Method& loop, Value* locals) = 0;

  /// The regions of this node's classes, as a JSON array for `--stats`.
  virtual std::string statistics_json() = 0;
};

}  // namespace cojvm::vm

#pragma once

#include <string>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// Runs a program's own CUDA C++, for cojvm.Cuda. Both functions may throw Thrown.
class SourceKernels {
 public:
  /// Arrays that Cuda.java has packed; the caller keeps them alive.
  struct Launch {
    Object* shape;
    Object* kinds;
    Object* arrays;
    Object* scalars;
  };

  virtual ~SourceKernels() = default;
  virtual void compile(JavaThread& thread, const std::string& source, const std::string& name) = 0;
  virtual void launch(JavaThread& thread, const std::string& source, const std::string& name, const Launch& launch) = 0;
};

}  // namespace cojvm::vm

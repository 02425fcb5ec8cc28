#pragma once

#include <memory>
#include <string>

#include "jit/cpu/code.hpp"

namespace cojvm::jit {

class CpuEngine;

/// The way from bytecode to machine code. For one thread.
class Pipeline {
 public:
  Pipeline();
  ~Pipeline();

  /// Fills in the code. Returns the reason if the unit cannot be compiled.
  std::optional<std::string> compile(vm::JavaThread& thread, Code& code, const FailedAssumptions& failed);
  void unload(const Code& code);

 private:
  std::unique_ptr<CpuEngine> engine_;
};

}  // namespace cojvm::jit

#pragma once

#include <memory>
#include <string>

#include "jit/cpu/code.hpp"

namespace llvm {
class Function;
}  // namespace llvm

namespace cojvm::jit {

class CpuEngine;

/// The way from bytecode to machine code. For one thread.
class Pipeline {
 public:
  Pipeline();
  ~Pipeline();

  /// Fills in the code, but does not load it. Returns the reason if the unit cannot be compiled.
  std::optional<std::string> compile(vm::JavaThread& thread, Code& code, const FailedAssumptions& failed);

 private:
  /// Many programs never need it.
  CpuEngine& engine();
  MachineCode generate(llvm::Function& function, const Code& code);

  std::unique_ptr<CpuEngine> engine_;
};

void load(Code& code);
/// No thread may be in the code, or about to return into it.
void unload(const Code& code);

}  // namespace cojvm::jit

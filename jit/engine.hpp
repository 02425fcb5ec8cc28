#pragma once

// LLVM's optimiser and code generators.

#include <llvm/IR/Module.h>

#include <memory>
#include <string>

#include "jit/machine_code.hpp"

namespace llvm {
class TargetMachine;
}  // namespace llvm

namespace cojvm::jit {

/// A module with a context of its own, so that any one thread at a time may work on it.
struct OwnedModule {
  /// Empty, and laid out for the CPU.
  OwnedModule();
  explicit OwnedModule(llvm::StringRef bitcode);

  llvm::Module& operator*() const { return *module; }
  llvm::Module* operator->() const { return module.get(); }
  std::string bitcode() const;
  std::string text() const;
  /// Aborts the node on malformed IR.
  void verify() const;

  std::unique_ptr<llvm::LLVMContext> context = std::make_unique<llvm::LLVMContext>();
  std::unique_ptr<llvm::Module> module;
};

/// Runs a pipeline in the notation of `opt -passes`. Without a machine, passes assume little about costs.
void run_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* machine = nullptr);

/// Code runs on any processor with the same one.
std::uint64_t processor_fingerprint();

/// Turns modules into code for this CPU. For one thread at a time.
class CpuEngine {
 public:
  CpuEngine();
  ~CpuEngine();

  llvm::TargetMachine& machine() { return *machine_; }
  /// Of the whole module, with the function as its entry.
  MachineCode generate(llvm::Function& function);

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
};

/// Lays the module out for NVIDIA's GPUs.
void retarget_to_ptx(llvm::Module& module);
/// Optimises the module for a compute capability, such as 90, and returns its PTX.
std::string compile_to_ptx(llvm::Module& module, unsigned capability);

}  // namespace cojvm::jit

#pragma once

// LLVM's optimiser and code generators.

#include <llvm/ADT/IntrusiveRefCntPtr.h>
#include <llvm/IR/Module.h>

#include <map>
#include <memory>
#include <span>
#include <string>

#include "jit/effort.hpp"

namespace llvm {
class TargetMachine;
namespace orc {
class LLJIT;
class ResourceTracker;
}  // namespace orc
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

/// Turns modules into code for this CPU. For one thread at a time.
class CpuEngine {
 public:
  CpuEngine();
  ~CpuEngine();

  llvm::TargetMachine& machine() { return *machine_; }
  /// The function's machine code. It must be the only one that the module exports.
  std::span<std::byte> load(llvm::Function& function, Effort effort = Effort::full, std::string* object_file = nullptr);
  /// No thread may be in the code, or about to return into it.
  void unload(const void* code);

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
  std::unique_ptr<llvm::TargetMachine> quick_machine_;
  std::unique_ptr<llvm::orc::LLJIT> linker_;
  std::map<const void*, llvm::IntrusiveRefCntPtr<llvm::orc::ResourceTracker>> trackers_;
  unsigned loaded_ = 0;
  unsigned unloaded_ = 0;
};

/// Lays the module out for NVIDIA's GPUs.
void retarget_to_ptx(llvm::Module& module);
/// Optimises the module for a compute capability, such as 90, and returns its PTX.
std::string compile_to_ptx(llvm::Module& module, unsigned capability);

}  // namespace cojvm::jit

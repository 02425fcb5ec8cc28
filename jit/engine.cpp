#include "jit/engine.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/xxhash.h>
#include <llvm/TargetParser/Host.h>

#include <mutex>

#include "base/check.hpp"
#include "jit/object_file.hpp"
#include "jit/passes/races.hpp"

namespace cojvm::jit {
namespace {

constexpr const char* kCpuLayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";
constexpr const char* kPtxTriple = "nvptx64-nvidia-cuda";
constexpr unsigned kNewestCapability = 90;  ///< That LLVM knows. The driver compiles its PTX for later devices.

void expect_success(llvm::Error error) {
  if (error) base::fatal("LLVM failed: {}", llvm::toString(std::move(error)));
}

template <typename T>
T value_of(llvm::Expected<T> expected) {
  expect_success(expected.takeError());
  return std::move(*expected);
}

void initialize_targets() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Cold exits look alike, and comparing their tails takes quadratic time.
    std::vector options{"cojvm", "-enable-tail-merge=false"};
    // It turns a loop's conditional moves into branches, on the guess that they are predictable.
    options.push_back("-x86-cmov-converter=false");
    // It takes the addresses that only cold exits need to the entry, where each is computed and spilled.
    options.push_back("-disable-constant-hoisting");
    // On these processors, code with a jump that touches a 32-byte boundary misses the cache of decoded instructions.
    if (llvm::is_contained({"skylake", "skylake-avx512", "cascadelake"}, llvm::sys::getHostCPUName())) {
      options.insert(options.end(),
                     {"-x86-align-branch-boundary=32", "-x86-align-branch=fused+jcc+jmp+call+ret+indirect"});
    }
    llvm::cl::ParseCommandLineOptions(options.size(), options.data());
  });
}

llvm::TargetOptions exact_arithmetic() {
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return options;
}

std::unique_ptr<llvm::TargetMachine> ptx_machine(unsigned capability) {
  initialize_targets();
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(kPtxTriple, problem);
  COJVM_CHECK(target != nullptr, "{}", problem);
  return std::unique_ptr<llvm::TargetMachine>(
      target->createTargetMachine(kPtxTriple, fmt::format("sm_{}", std::min(capability, kNewestCapability)), "+ptx78",
                                  exact_arithmetic(), std::nullopt, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

struct ExposeToVectorizer : llvm::PassInfoMixin<ExposeToVectorizer> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& /*analyses*/) {
    expose_to_vectorizer(function);
    return llvm::PreservedAnalyses::none();
  }
};

/// They take longer to set up than a small function does to optimise.
class Analyses {
 public:
  explicit Analyses(llvm::TargetMachine* machine) : builder_(machine) {
    // For LLVM's own pipelines.
    builder_.registerVectorizerStartEPCallback(
        [](llvm::FunctionPassManager& passes, llvm::OptimizationLevel) { passes.addPass(ExposeToVectorizer()); });
    builder_.registerModuleAnalyses(modules_);
    builder_.registerCGSCCAnalyses(call_graph_);
    builder_.registerFunctionAnalyses(functions_);
    builder_.registerLoopAnalyses(loops_);
    builder_.crossRegisterProxies(loops_, functions_, call_graph_, modules_);
  }

  void run(llvm::Module& module, llvm::StringRef pipeline) {
    llvm::ModulePassManager passes;
    expect_success(builder_.parsePassPipeline(passes, pipeline));
    passes.run(module, modules_);
    modules_.clear();
    call_graph_.clear();
    functions_.clear();
    loops_.clear();
  }

 private:
  llvm::PassBuilder builder_;
  llvm::LoopAnalysisManager loops_;
  llvm::FunctionAnalysisManager functions_;
  llvm::CGSCCAnalysisManager call_graph_;
  llvm::ModuleAnalysisManager modules_;
};

}  // namespace

OwnedModule::OwnedModule() : module(std::make_unique<llvm::Module>("java", *context)) {
  module->setDataLayout(kCpuLayout);
  module->setTargetTriple(LLVM_HOST_TRIPLE);
}

OwnedModule::OwnedModule(llvm::StringRef bitcode)
    : module(value_of(llvm::parseBitcodeFile({bitcode, "kernel"}, *context))) {}

std::string OwnedModule::bitcode() const {
  std::string bytes;
  llvm::raw_string_ostream out(bytes);
  llvm::WriteBitcodeToFile(*module, out);
  return bytes;
}

std::string OwnedModule::text() const {
  std::string listing;
  llvm::raw_string_ostream out(listing);
  module->print(out, nullptr);
  return listing;
}

void OwnedModule::verify() const {
  std::string problems;
  llvm::raw_string_ostream out(problems);
  COJVM_CHECK(!llvm::verifyModule(*module, &out), "{}\n{}", text(), problems);
}

void run_passes(llvm::Module& module, llvm::StringRef pipeline, llvm::TargetMachine* machine) {
  if (machine != nullptr) return Analyses(machine).run(module, pipeline);
  thread_local Analyses for_any_machine(nullptr);
  for_any_machine.run(module, pipeline);
}

std::uint64_t processor_fingerprint() {
  static const std::uint64_t kFingerprint = [] {
    std::uint64_t sum = 0;
    for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
      if (feature.second) sum += llvm::xxh3_64bits(feature.first());
    }
    return sum;
  }();
  return kFingerprint;
}

CpuEngine::CpuEngine() {
  initialize_targets();
  auto host = value_of(llvm::orc::JITTargetMachineBuilder::detectHost());
  host.setOptions(exact_arithmetic()).setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  // Both are slower than the single accesses that they stand for.
  host.addFeatures({"+prefer-no-gather", "+prefer-no-scatter"});
  machine_ = value_of(host.createTargetMachine());
}

CpuEngine::~CpuEngine() = default;

MachineCode CpuEngine::generate(llvm::Function& function) {
  llvm::Module& module = *function.getParent();
  module.getFunctionList().splice(module.begin(), module.getFunctionList(), function.getIterator());
  return read_object_file(*value_of(llvm::orc::SimpleCompiler(*machine_)(module)));
}

void retarget_to_ptx(llvm::Module& module) {
  module.setTargetTriple(kPtxTriple);
  module.setDataLayout(ptx_machine(kNewestCapability)->createDataLayout());
}

std::string compile_to_ptx(llvm::Module& module, unsigned capability) {
  const std::unique_ptr<llvm::TargetMachine> machine = ptx_machine(capability);
  run_passes(module, "default<O3>", machine.get());
  // When the driver unrolls a loop, it assumes that neither the counter nor its distance to the bound overflows.
  module.appendModuleInlineAsm(R"(.pragma "nounroll";)");
  llvm::SmallString<0> ptx;
  llvm::raw_svector_ostream out(ptx);
  llvm::legacy::PassManager passes;
  const bool failed = machine->addPassesToEmitFile(passes, out, nullptr, llvm::CodeGenFileType::AssemblyFile);
  COJVM_CHECK(!failed, "LLVM cannot write PTX");
  passes.run(module);
  return std::string(ptx);
}

}  // namespace cojvm::jit

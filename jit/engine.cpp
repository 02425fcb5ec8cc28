#include "jit/engine.hpp"

#include <fcntl.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include <cmath>
#include <mutex>

#include "base/check.hpp"
#include "jit/frontend/placeholders.hpp"
#include "jit/passes/races.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::jit {
namespace {

constexpr const char* kCpuLayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128";
constexpr const char* kPtxTriple = "nvptx64-nvidia-cuda";
constexpr unsigned kNewestCapability = 90;  ///< That LLVM knows. The driver compiles its PTX for later devices.
/// The linker keeps the names of unloaded functions until it is told to go through all names.
constexpr unsigned kUnloadsBetweenPurges = 256;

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

/// Compiled code calls the very functions that the interpreter does.
llvm::orc::SymbolMap math_symbols(llvm::orc::LLJIT& linker) {
  llvm::orc::SymbolMap symbols;
  std::vector<vm::MathFunction> functions = vm::the_vm.library->math_functions();
  functions.push_back({"fmod", reinterpret_cast<const void*>(static_cast<double (*)(double, double)>(::fmod))});
  functions.push_back({"fmodf", reinterpret_cast<const void*>(::fmodf)});
  for (const auto& [name, function] : functions) {
    symbols[linker.mangleAndIntern(fmt::format("{}{}", kMathPrefix, name))] = {
        llvm::orc::ExecutorAddr::fromPtr(function), llvm::JITSymbolFlags::Exported | llvm::JITSymbolFlags::Callable};
  }
  return symbols;
}

std::uint64_t code_bytes(llvm::MemoryBufferRef object_file) {
  const auto object = value_of(llvm::object::ObjectFile::createObjectFile(object_file));
  std::uint64_t bytes = 0;
  for (const llvm::object::SectionRef& section : object->sections()) bytes += section.isText() ? section.getSize() : 0;
  return bytes;
}

/// perf looks for the names of generated code in this place only.
void tell_perf(std::uint64_t start, std::uint64_t bytes, std::string_view name) {
  static const int kMap = open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
                               O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (kMap >= 0) dprintf(kMap, "%s\n", fmt::format("{:x} {:x} {}", start, bytes, name).c_str());
}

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
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine);
  // For LLVM's own pipelines.
  builder.registerVectorizerStartEPCallback(
      [](llvm::FunctionPassManager& passes, llvm::OptimizationLevel) { passes.addPass(ExposeToVectorizer()); });
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager passes;
  expect_success(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

CpuEngine::CpuEngine() {
  initialize_targets();
  auto host = value_of(llvm::orc::JITTargetMachineBuilder::detectHost());
  host.setOptions(exact_arithmetic()).setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  // Both are slower than the single accesses that they stand for.
  host.addFeatures({"+prefer-no-gather", "+prefer-no-scatter"});
  machine_ = value_of(host.createTargetMachine());
  quick_machine_ = value_of(host.setCodeGenOptLevel(llvm::CodeGenOptLevel::None).createTargetMachine());
  linker_ = value_of(llvm::orc::LLJITBuilder()
                         .setJITTargetMachineBuilder(std::move(host))
                         .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                         .create());
  expect_success(linker_->getMainJITDylib().define(llvm::orc::absoluteSymbols(math_symbols(*linker_))));
}

CpuEngine::~CpuEngine() = default;

std::span<std::byte> CpuEngine::load(llvm::Function& function, Effort effort, std::string* object_file) {
  const std::string name = fmt::format("{}#{}", function.getName().str(), ++loaded_);
  function.setName(name);
  llvm::orc::SimpleCompiler compiler(effort == Effort::quick ? *quick_machine_ : *machine_);
  std::unique_ptr<llvm::MemoryBuffer> object = value_of(compiler(*function.getParent()));
  if (object_file != nullptr) *object_file = object->getBuffer();
  const std::uint64_t bytes = code_bytes(*object);
  llvm::orc::ResourceTrackerSP tracker = linker_->getMainJITDylib().createResourceTracker();
  expect_success(linker_->addObjectFile(tracker, std::move(object)));
  const llvm::orc::ExecutorAddr entry = value_of(linker_->lookup(name));
  if (std::getenv("COJVM_PERF_MAP") != nullptr) tell_perf(entry.getValue(), bytes, name);
  trackers_[entry.toPtr<void*>()] = std::move(tracker);
  return {entry.toPtr<std::byte*>(), bytes};
}

void CpuEngine::unload(const void* code) {
  expect_success(trackers_.extract(code).mapped()->remove());
  if (++unloaded_ % kUnloadsBetweenPurges == 0)
    linker_->getExecutionSession().getSymbolStringPool()->clearDeadEntries();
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

#include "jit/cpu/compilation.hpp"

#include <llvm/Analysis/CFG.h>

#include "jit/code_memory.hpp"
#include "jit/cpu/lowering.hpp"
#include "jit/cpu/method_translator.hpp"
#include "jit/cpu/safepoints.hpp"
#include "jit/cpu/site_marks.hpp"
#include "jit/direct/direct_code.hpp"
#include "jit/engine.hpp"
#include "jit/passes/passes.hpp"
#include "jit/passes/prefetch.hpp"
#include "jit/passes/races.hpp"
#include "vm/diagnosis/code_map.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {
namespace {

constexpr unsigned kMaxObjectNesting = 4;

bool has_loops(const llvm::Function& function) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  return !back_edges.empty();
}

/// Each round frees the objects that the last round's objects held.
void remove_allocations(llvm::Function& function) {
  for (unsigned round = 0; round < kMaxObjectNesting && allocate_on_stack(function, false); ++round) {
    run_passes(*function.getParent(), "function(sroa<preserve-cfg>,early-cse<memssa>)");
  }
}

/// All that quick code gets.
void simplify(llvm::Function& function) {
  allow_races(function);
  run_passes(*function.getParent(), "function(early-cse<memssa>)");
  remove_allocations(function);
}

/// Much shorter than LLVM's own pipelines: the front end has inlined already, and compile time is warm-up time.
void optimize(llvm::Function& function, llvm::TargetMachine& machine) {
  llvm::Module& module = *function.getParent();
  const bool loops = has_loops(function);
  // Or else strided loads use 512-bit registers even on the processors that those slow down.
  function.addFnAttr("min-legal-vector-width", "0");
  if (loops) {
    run_passes(module, "function(loop-simplify)");
    hoist_checks(function);
  }
  run_passes(module, "function(simplifycfg,instcombine<no-verify-fixpoint>,jump-threading,gvn,simplifycfg)", &machine);
  remove_allocations(function);
  if (loops) {
    run_passes(module, "function(correlated-propagation,loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion))",
               &machine);
  }
  order_publication(function);
  if (loops) {
    expose_to_vectorizer(function);
    run_passes(module, "function(loop-vectorize,loop-load-elim)", &machine);
    allow_races(function);
    run_passes(module,
               "function(instcombine<no-verify-fixpoint>,simplifycfg,loop-unroll<O2>,"
               "instcombine<no-verify-fixpoint>,loop-mssa(licm))",
               &machine);
    insert_prefetches(function);
  }
}

}  // namespace

Pipeline::Pipeline() = default;

Pipeline::~Pipeline() = default;

std::optional<std::string> Pipeline::compile(vm::JavaThread& thread, Code& code, const FailedAssumptions& failed) {
  const OwnedModule module;
  llvm::Function* function = nullptr;
  try {
    function = &MethodTranslator(*module, code, failed).build();
  } catch (const Refusal& refusal) {
    return refusal.reason;
  }

  thread.blocked([&] {
    const bool verifies = vm::the_vm.options->stress.compiles_early();
    const char* watched = std::getenv("COJVM_PRINT_IR");
    const bool prints = watched != nullptr && function->getName().contains(watched);
    if (prints) fmt::print(stderr, "{}", module.text());
    if (verifies) module.verify();
    simplify(*function);
    if (code.effort == Effort::full) optimize(*function, engine().machine());
    lower_placeholders(*function);
    if (code.effort == Effort::full) run_passes(*module, "function(simplifycfg)", &engine().machine());
    lower_safepoints(*function, code);
    if (prints) fmt::print(stderr, "{}", module.text());
    if (verifies) module.verify();
    code.machine_code = generate(*function, code);
  });
  return std::nullopt;
}

CpuEngine& Pipeline::engine() {
  if (engine_ == nullptr) engine_ = std::make_unique<CpuEngine>();
  return *engine_;
}

MachineCode Pipeline::generate(llvm::Function& function, const Code& code) {
  try {
    if (code.effort == Effort::quick) return generate_directly(function);
  } catch (const Refusal& refusal) {
    if (vm::the_vm.options->print_compilation)
      fmt::print(stderr, "left to LLVM: {} {}\n", code.unit.name(), refusal.reason);
  }
  return engine().generate(function);
}

void load(Code& code) {
  const std::string name = perf_listens() ? fmt::format("{} ({})", code.unit.name(), name_of(code.effort)) : "";
  code.instructions = code.machine_code.load(name);
  map_sites(code);
}

void unload(const Code& code) {
  vm::remove_from_code_map(code.instructions.data(), code.instructions.size());
  release_code(code.instructions.data());
}

}  // namespace cojvm::jit

#include "jit/cpu/compilation.hpp"

#include <llvm/Analysis/CFG.h>

#include "jit/cpu/lowering.hpp"
#include "jit/cpu/method_translator.hpp"
#include "jit/cpu/safepoints.hpp"
#include "jit/cpu/site_marks.hpp"
#include "jit/engine.hpp"
#include "jit/passes/passes.hpp"
#include "jit/passes/prefetch.hpp"
#include "jit/passes/races.hpp"
#include "vm/diagnosis/code_map.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {
namespace {

constexpr std::size_t kMaxMethodBytes = 12'000;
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

/// Much shorter than LLVM's own pipelines: the front end has inlined already, and compile time is warm-up time.
void optimize(llvm::Function& function, llvm::TargetMachine& machine) {
  llvm::Module& module = *function.getParent();
  const bool loops = has_loops(function);
  // Or else strided loads use 512-bit registers even on the processors that those slow down.
  function.addFnAttr("min-legal-vector-width", "0");
  allow_races(function);
  run_passes(module, "function(early-cse<memssa>)");
  remove_allocations(function);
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

Pipeline::Pipeline() : engine_(std::make_unique<CpuEngine>()) {}

Pipeline::~Pipeline() = default;

std::optional<std::string> Pipeline::compile(vm::JavaThread& thread, Code& code, const FailedAssumptions& failed) {
  if (code.unit.method->code->bytecode.size() > kMaxMethodBytes) return "is too large";
  const OwnedModule module;
  llvm::Function* function = nullptr;
  try {
    function = &MethodTranslator(*module, code, failed).build();
  } catch (const Refusal& refusal) {
    return refusal.reason;
  }

  thread.blocked([&] {
    const bool verifies = vm::the_vm.options->stress.compile_at_once;
    const char* watched = std::getenv("COJVM_PRINT_IR");
    const bool prints = watched != nullptr && function->getName().contains(watched);
    if (prints) fmt::print(stderr, "{}", module.text());
    if (verifies) module.verify();
    if (code.effort == Effort::quick) allow_races_in_quick_code(*function);
    if (code.effort == Effort::full) optimize(*function, engine_->machine());
    lower_placeholders(*function);
    run_passes(*module, "function(simplifycfg)", &engine_->machine());
    lower_safepoints(*function, code);
    if (prints) fmt::print(stderr, "{}", module.text());
    if (verifies) module.verify();
    std::string object_file;
    code.instructions =
        engine_->load(*function, code.effort, function->getSubprogram() != nullptr ? &object_file : nullptr);
    if (!object_file.empty()) map_sites({object_file, "code"}, code.instructions.data(), code.sites);
  });
  return std::nullopt;
}

void Pipeline::unload(const Code& code) {
  vm::remove_from_code_map(code.instructions.data(), code.instructions.size());
  engine_->unload(code.instructions.data());
}

}  // namespace cojvm::jit

#include "jit/cpu/site_marks.hpp"

#include <llvm/IR/DIBuilder.h>

#include "jit/cpu/method_translator.hpp"
#include "vm/diagnosis/code_map.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::jit {
namespace {

llvm::DISubprogram* subprogram_of(llvm::Function& function) {
  if (function.getSubprogram() != nullptr) return function.getSubprogram();
  llvm::Module& module = *function.getParent();
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  llvm::DIBuilder builder(module);
  llvm::DIFile* file = builder.createFile("sites", "");
  builder.createCompileUnit(llvm::dwarf::DW_LANG_Java, file, "", true, "", 0, "", llvm::DICompileUnit::LineTablesOnly);
  function.setSubprogram(builder.createFunction(file, "code", "", file, 0, builder.createSubroutineType({}), 0,
                                                llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition));
  builder.finalize();
  return function.getSubprogram();
}

}  // namespace

void MethodTranslator::before_instruction() {
  using vm::Op;
  const Op op = top_->instruction().op;
  const bool may_touch_heap =
      within(op, Op::iaload, Op::saload) || within(op, Op::iastore, Op::sastore) || op >= Op::getstatic;
  if (!may_touch_heap || !vm::wants_statistics()) return;
  const std::size_t line = code_.sites.size() + 1;
  current_site(code_.sites);
  ir_.SetCurrentDebugLocation(llvm::DILocation::get(ir_.getContext(), line, 0, subprogram_of(*function_)));
}

void map_sites(const Code& code) {
  if (code.machine_code.marks.empty()) return;
  const auto start = reinterpret_cast<std::uintptr_t>(code.instructions.data());
  std::vector<vm::CodeMapEntry> entries;
  entries.reserve(code.machine_code.marks.size() + 1);
  for (const auto [offset, site] : code.machine_code.marks) entries.push_back({start + offset, &code.sites.at(site)});
  entries.push_back({start + code.instructions.size(), nullptr});
  vm::add_to_code_map(entries);
}

}  // namespace cojvm::jit

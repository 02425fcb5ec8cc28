#include "tests/jit/ir_text.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/ValueSymbolTable.h>
#include <llvm/Support/SourceMgr.h>

#include <array>

#include "base/check.hpp"

namespace cojvm::jit {
namespace {

constexpr std::string_view kDeclarations = R"(
  declare ptr @cojvm.allocate(i32, i64, ptr) memory(inaccessiblemem: readwrite)
  declare i1 @cojvm.is_instance(ptr, ptr, i1) memory(none)
  declare void @cojvm.poll(ptr, ptr) memory(inaccessiblemem: readwrite)
  declare void @cojvm.lock(ptr, ptr, ptr)
  declare i1 @cojvm.unlock(ptr, ptr)
  declare i64 @cojvm.cold_exit(...)
  declare void @unknown(ptr)

  !0 = !{!"java"}
  !1 = !{!"header", !0, i64 0}
  !2 = !{!"7.field", !0, i64 0}
  !3 = !{!"[I", !0, i64 0}
  !4 = !{!"[L", !0, i64 0}
)";

constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kTags{{
    {"!HEADER", "!tbaa !{!1, !1, i64 0}, !invariant.load !{}"},
    {"!FIELD", "!tbaa !{!2, !2, i64 0}"},
    {"!INTS", "!tbaa !{!3, !3, i64 0}"},
    {"!REFERENCES", "!tbaa !{!4, !4, i64 0}"},
}};

std::string with_tags(std::string text) {
  for (const auto& [name, metadata] : kTags) {
    for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at)) {
      text.replace(at, name.size(), metadata);
    }
  }
  return text;
}

std::string text_of(const llvm::Value& value) {
  std::string text;
  llvm::raw_string_ostream out(text);
  value.print(out);
  return llvm::StringRef(text).trim().str();
}

template <typename T>
T& named(const llvm::Function& function, std::string_view name) {
  auto* value = llvm::dyn_cast_or_null<T>(function.getValueSymbolTable()->lookup(name));
  COJVM_CHECK(value != nullptr, "there is no %{} in\n{}", name, text_of(function));
  return *value;
}

}  // namespace

IrText::IrText(std::string_view function) {
  const std::string text = with_tags(fmt::format("{}{}", kDeclarations, function));
  llvm::SMDiagnostic problem;
  const bool failed = llvm::parseAssemblyInto({text, "test"}, &*module_, nullptr, problem);
  COJVM_CHECK(!failed, "{}:\n{}", problem.getMessage().str(), problem.getLineContents().str());
  module_.verify();
}

llvm::Function& IrText::function() const { return *module_->getFunction("method"); }

unsigned IrText::loop_depth_of(std::string_view name) const {
  const llvm::DominatorTree dominators(function());
  return llvm::LoopInfo(dominators).getLoopDepth(named<llvm::Instruction>(function(), name).getParent());
}

std::string IrText::end_of(std::string_view block) const {
  return text_of(*named<llvm::BasicBlock>(function(), block).getTerminator());
}

std::size_t IrText::count(std::string_view words) const { return llvm::StringRef(text_of(function())).count(words); }

}  // namespace cojvm::jit

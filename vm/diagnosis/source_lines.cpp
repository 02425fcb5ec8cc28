#include "vm/diagnosis/source_lines.hpp"

namespace cojvm::vm {
namespace {

std::string source_of(const Method& method, std::uint32_t bci) {
  if (method.has(flag::kNative)) return "Native Method";
  const auto file = method.owner->file->attributes.find("SourceFile");
  if (!file) return "Unknown Source";
  const std::string_view name = method.owner->pool().utf8(read_u2(file->data()));
  const int line = method.info != nullptr && method.info->code ? method.info->code->line_of(bci) : -1;
  return line < 0 ? std::string(name) : fmt::format("{}:{}", name, line);
}

}  // namespace

std::string describe(PackedLocation location) {
  const Method& method = location.method();
  return fmt::format("{}.{}({})", method.owner->java_name(), method.name, source_of(method, location.bci));
}

}  // namespace cojvm::vm

#include "vm/jdk/builtins.hpp"

#include <unordered_map>

namespace cojvm::vm::jdk {
namespace {

std::unordered_map<std::string_view, std::vector<Builtin>>& builtins_by_class() {
  static std::unordered_map<std::string_view, std::vector<Builtin>> table;
  return table;
}

bool matches(const Builtin& builtin, const Method& method) {
  if (!builtin.method.starts_with(method.name)) return false;
  return method.descriptor.starts_with(builtin.method.substr(method.name.size()));
}

}  // namespace

Builtins::Builtins(std::string_view class_name, std::initializer_list<Builtin> builtins) noexcept {
  std::vector<Builtin>& all = builtins_by_class()[class_name];
  all.insert(all.end(), builtins);
}

void install_builtins(Class& klass) {
  const auto found = builtins_by_class().find(klass.name);
  if (found == builtins_by_class().end()) return;
  for (Method& method : klass.methods) {
    for (const Builtin& builtin : found->second) {
      if (!matches(builtin, method)) continue;
      method.entry = builtin.entry;
      method.code = nullptr;
    }
  }
}

Value refused(JavaThread& thread, Method& method, const Value* /*arguments*/) noexcept {
  raise(thread, "java/lang/UnsupportedOperationException",
        fmt::format("CoJVM does not support {}", method.qualified_name()));
  return {};
}

}  // namespace cojvm::vm::jdk

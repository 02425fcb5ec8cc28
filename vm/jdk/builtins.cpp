#include "vm/jdk/builtins.hpp"

#include <unordered_map>

namespace cojvm::vm::jdk {
namespace {

using Table = std::unordered_map<std::string_view, std::vector<std::pair<Builtin, Builtins::When>>>;

Table& builtins_by_class() {
  static Table table;
  return table;
}

bool matches(const Builtin& builtin, const Method& method) {
  if (!builtin.method.starts_with(method.name)) return false;
  return method.descriptor.starts_with(builtin.method.substr(method.name.size()));
}

}  // namespace

Builtins::Builtins(std::string_view class_name, std::initializer_list<Builtin> builtins, When when) noexcept {
  for (const Builtin& builtin : builtins) builtins_by_class()[class_name].emplace_back(builtin, when);
}

void install_builtins(Class& klass) {
  const auto found = builtins_by_class().find(klass.name);
  if (found == builtins_by_class().end()) return;
  for (Method& method : klass.methods) {
    for (const auto& [builtin, when] : found->second) {
      if (!matches(builtin, method) || (when == Builtins::When::several_nodes && !the_vm.is_distributed)) continue;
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

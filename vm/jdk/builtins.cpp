#include "vm/jdk/builtins.hpp"

#include <unordered_map>

#include "vm/jdk/shortcuts.hpp"

namespace cojvm::vm::jdk {
namespace {

struct Replacement {
  Entry entry = nullptr;
  Builtins::When when = Builtins::When::always;
  Intrinsic intrinsic = Intrinsic::none;
  RawAccess raw_access{};
  const void* shortcut = nullptr;
};

/// By the class's name, and the method's name and descriptor.
using Table = std::unordered_map<std::string_view, std::unordered_map<std::string, Replacement>>;

Table& replacements() {
  static Table table;
  return table;
}

Replacement& enrol(std::string_view class_name, std::string method) {
  const auto row = replacements()[class_name].try_emplace(std::move(method)).first;
  const std::string_view text = row->first;
  const std::string_view name = text.substr(0, text.find('('));
  expectations().push_back({class_name, name, text.substr(name.size())});
  return row->second;
}

void install(Method& method, const Replacement& replacement) {
  method.intrinsic = replacement.intrinsic;
  method.raw_access = replacement.raw_access;
  method.shortcut = replacement.shortcut;
  if (replacement.entry == nullptr || (replacement.when == Builtins::When::several_nodes && !the_vm.is_distributed))
    return;
  method.entry = replacement.entry;
  if (replacement.shortcut == nullptr) method.code = nullptr;
}

}  // namespace

Builtins::Builtins(std::string_view class_name, std::span<const Builtin> builtins, When when) noexcept {
  for (const Builtin& builtin : builtins) {
    Replacement& replacement = enrol(class_name, std::string(builtin.method));
    COJVM_CHECK(replacement.entry == nullptr, "{}.{} has two builtins", class_name, builtin.method);
    replacement.entry = builtin.entry;
    replacement.when = when;
    if (builtin.intrinsic != Intrinsic::none) replacement.intrinsic = builtin.intrinsic;
  }
}

Intrinsics::Intrinsics(std::string_view class_name, const std::vector<IntrinsicRow>& rows) noexcept {
  for (const IntrinsicRow& row : rows) {
    Replacement& replacement = enrol(class_name, row.method);
    replacement.intrinsic = row.intrinsic;
    replacement.raw_access = row.raw_access;
  }
}

Shortcuts::Shortcuts(std::string_view class_name, const std::vector<Shortcut>& shortcuts) noexcept {
  for (const Shortcut& shortcut : shortcuts) {
    enrol(class_name, shortcut.method) = {
        .entry = shortcut.entry, .intrinsic = shortcut.kind, .shortcut = shortcut.function};
  }
}

void install_builtins(Class& klass) {
  const auto of_class = replacements().find(klass.name);
  if (of_class == replacements().end()) return;
  std::string key;
  for (Method& method : klass.methods) {
    const auto found = of_class->second.find(key.assign(method.name).append(method.descriptor));
    if (found != of_class->second.end()) install(method, found->second);
  }
}

Value refused(JavaThread& thread, Method& method, const Value* /*arguments*/) noexcept {
  raise(thread, Exception::unsupported_operation, fmt::format("CoJVM does not support {}", method.qualified_name()));
  return {};
}

}  // namespace cojvm::vm::jdk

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
  Releases releases;
};

/// By the class's name, and the method's name and descriptor. One method may have a row for each release.
using Table = std::unordered_map<std::string_view, std::unordered_multimap<std::string, Replacement>>;

Table& replacements() {
  static Table table;
  return table;
}

Replacement& enrol(std::string_view class_name, std::string method, Releases releases = {}) {
  auto& rows = replacements()[class_name];
  const auto [first, end] = rows.equal_range(method);
  auto row = std::find_if(first, end, [&](const auto& other) { return other.second.releases == releases; });
  if (row == end) row = rows.emplace(std::move(method), Replacement{.releases = releases});
  const std::string_view text = row->first;
  const std::string_view name = text.substr(0, text.find('('));
  expectations().push_back({class_name, name, text.substr(name.size()), releases});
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

Builtins::Builtins(std::string_view class_name, std::span<const Builtin> builtins, When when,
                   Releases releases) noexcept {
  for (const Builtin& builtin : builtins) {
    Replacement& replacement = enrol(class_name, std::string(builtin.method), releases);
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

Shortcuts::Shortcuts(std::string_view class_name, const std::vector<Shortcut>& shortcuts, Releases releases) noexcept {
  for (const Shortcut& shortcut : shortcuts) {
    enrol(class_name, shortcut.method, releases) = {
        .entry = shortcut.entry, .intrinsic = shortcut.kind, .shortcut = shortcut.function, .releases = releases};
  }
}

void install_builtins(Class& klass) {
  const auto of_class = replacements().find(klass.name);
  if (of_class == replacements().end()) return;
  std::string key;
  for (Method& method : klass.methods) {
    const auto [first, end] = of_class->second.equal_range(key.assign(method.name).append(method.descriptor));
    for (auto row = first; row != end; ++row) {
      if (runs(row->second.releases)) install(method, row->second);
    }
  }
}

Value refused(JavaThread& thread, Method& method, const Value* /*arguments*/) noexcept {
  raise(thread, Exception::unsupported_operation, fmt::format("CoJVM does not support {}", method.qualified_name()));
  return {};
}

}  // namespace cojvm::vm::jdk

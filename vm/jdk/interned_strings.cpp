// The first node's table of interned strings. It keeps none of them alive.

#include <mutex>
#include <unordered_map>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/unloading.hpp"

namespace cojvm::vm::jdk {
namespace {

class InternTable final : WeakTable {
 public:
  Object* find(const std::string& text) {
    const std::lock_guard lock(mutex_);
    const auto found = strings_.find(text);
    return found == strings_.end() ? nullptr : found->second;
  }

  /// The table's string for the text. If it has none, the candidate becomes that.
  Object* enter(const std::string& text, Object* candidate) {
    const std::lock_guard lock(mutex_);
    return strings_.try_emplace(text, candidate).first->second;
  }

 private:
  void visit_weak_roots(const heap::ObjectVisitor& visit) override {
    const std::lock_guard lock(mutex_);
    for (const auto& [text, string] : strings_) visit(string);
  }

  void forget(const Deaths& deaths) override {
    const std::lock_guard lock(mutex_);
    std::erase_if(strings_, [&](const auto& entry) { return deaths.include(entry.second); });
  }

  std::mutex mutex_;
  std::unordered_map<std::string, Object*> strings_;
} table;

Object* intern_text(JavaThread& thread, const std::string& text) {
  Object* known = table.find(text);
  return known != nullptr ? known : table.enter(text, new_string(thread, text));
}

Object* intern_for_class(JavaThread& thread, Class* user, const std::string& text) {
  Object* string = intern_text(thread, text);
  attach_to_class(thread, *user, string);
  return string;
}

Object* intern_string(JavaThread& /*thread*/, Object* string) { return table.enter(to_utf8(string), string); }

const Builtins kStringBuiltins("java/lang/String", {{"intern", central<intern_string>}});

}  // namespace

Object* intern(JavaThread& thread, std::string_view utf8) {
  return ask_first_node<&intern_text>(thread, std::string(utf8));
}

Object* intern_constant(JavaThread& thread, Class& user, std::string_view utf8) {
  return ask_first_node<&intern_for_class>(thread, &user, std::string(utf8));
}

}  // namespace cojvm::vm::jdk

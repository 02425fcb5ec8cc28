// The first node's table of interned strings. What code or the VM names stays for good; what only String.intern
// entered is held weakly.

#include <mutex>
#include <unordered_map>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/references.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm::jdk {
namespace {

class InternTable {
 public:
  struct Holder {
    Object* object = nullptr;  ///< The string, or a WeakReference to it.
    bool is_weak = false;

    Object* string() const { return is_weak ? referent_of(object) : object; }
  };

  /// The table's string for the text. If it has none, the candidate becomes that, unless it is null too.
  Object* enter(const std::string& text, Holder candidate) {
    const std::lock_guard lock(mutex_);
    if (holders_.size() >= purge_at_) purge();
    const auto found = holders_.find(text);
    Object* known = found == holders_.end() ? nullptr : found->second.string();
    if (known != nullptr && !candidate.is_weak && found->second.is_weak) hold(found->second, {known});
    if (known != nullptr || candidate.object == nullptr) return known;
    hold(holders_[text], candidate);
    return candidate.string();
  }

 private:
  static void hold(Holder& place, Holder holder) {
    retain(holder.object);
    release(std::exchange(place, holder).object);
  }

  void purge() {
    std::erase_if(holders_, [](const auto& entry) {
      if (entry.second.string() != nullptr) return false;
      release(entry.second.object);
      return true;
    });
    purge_at_ = std::max(purge_at_ / 2, holders_.size() + holders_.size() / 4);
  }

  std::mutex mutex_;
  std::unordered_map<std::string, Holder> holders_;
  std::size_t purge_at_ = 1 << 14;
};

InternTable table;

Object* intern_for_good(JavaThread& thread, const std::string& text) {
  Object* known = table.enter(text, {});
  return known != nullptr ? known : table.enter(text, {new_string(thread, text)});
}

Object* intern_weakly(JavaThread& thread, Object* string) {
  const std::string text = to_utf8(string);
  Object* known = table.enter(text, {nullptr, true});
  if (known == nullptr) known = table.enter(text, {new_weak_reference(thread, string), true});
  wire::keep_alive(string);
  return known;
}

const Builtins kStringBuiltins("java/lang/String", {{"intern", central<intern_weakly>}});

}  // namespace

Object* intern(JavaThread& thread, std::string_view utf8) {
  return ask_first_node<&intern_for_good>(thread, std::string(utf8));
}

}  // namespace cojvm::vm::jdk

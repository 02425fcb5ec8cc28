// Closing a shared arena. The library has marked it closed, and frees its memory once no access can still be under way.
// Each access reads the mark anew, inside one method of ScopedMemoryAccess; so it is enough that every thread has since
// been seen outside that class.
#include <set>
#include <thread>

#include "vm/jdk/builtins.hpp"
#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kScopedAccess("jdk/internal/misc/ScopedMemoryAccess");

bool is_in_access(const JavaThread& target) {
  constexpr unsigned kDeepestAccess = 32;
  bool is_found = false;
  unsigned depth = 0;
  walk_stack(
      target,
      [&](const Method& method, std::uint32_t) {
        is_found = kScopedAccess.is(*method.owner) && method.name.ends_with("Internal");
        return !is_found && ++depth < kDeepestAccess;
      },
      Frozen::left_out);
  return is_found;
}

void await_accesses(JavaThread& thread) {
  std::set<ThreadId> suspects;
  for_each_thread([&](const JavaThread& target) { suspects.insert(target.id); });
  for (;;) {
    the_vm.threads->with_others_stopped(thread, [&] {
      std::erase_if(suspects, [](ThreadId id) {
        const JavaThread* target = nullptr;
        with_thread(id, [&](JavaThread& found) { target = found.top_frame != nullptr ? &found : nullptr; });
        return target == nullptr || !is_in_access(*target);
      });
    });
    if (suspects.empty()) return;
    thread.blocked([] { std::this_thread::sleep_for(std::chrono::microseconds(20)); });
  }
}

bool close(JavaThread& thread) {
  on_all_nodes<&await_accesses>(thread);
  return true;
}

const Builtins kBuiltins[] = {
    {kScopedAccess.name(), {{"registerNatives()V", nothing}}},
    {kScopedAccess.name(),
     kOnly17,
     {{"closeScope0(Ljdk/internal/misc/ScopedMemoryAccess$Scope;Ljdk/internal/misc/"
       "ScopedMemoryAccess$Scope$ScopedAccessError;)Z",
       refused}}},
    {kScopedAccess.name(),
     kOnly21,
     {{"closeScope0(Ljdk/internal/foreign/MemorySessionImpl;)Z", lengthy<local<close>>}}},
    {kScopedAccess.name(),
     kSince25,
     {{"closeScope0(Ljdk/internal/foreign/MemorySessionImpl;Ljdk/internal/misc/ScopedMemoryAccess$ScopedAccessError;)V",
       lengthy<local<close>>}}},
};

}  // namespace
}  // namespace cojvm::vm::jdk

#include "gpu/watched_copies.hpp"

#include "gpu/made_methods.hpp"
#include "vm/interpreter/watching.hpp"

namespace cojvm::gpu {
namespace {

struct WatchedCopy : MadeMethod {
  explicit WatchedCopy(const vm::Method& original) {
    static_cast<vm::Member&>(method) = original;
    static_cast<vm::MethodTraits&>(method) = original;
    method.code = original.code;
    method.argument_slots = original.argument_slots;
    method.max_locals = original.max_locals;
    method.max_stack = original.max_stack;
    method.result_type = original.result_type;
    method.result_slots = original.result_slots;
    method.entry = vm::interpret_watched;
  }
};

auto& copies = *new MadeMethods<const vm::Method*, WatchedCopy>;

}  // namespace

vm::Method& watched_copy_of(vm::Method& method) {
  return method.owner->is_jdk || method.code == nullptr ? method : copies.get(&method, method);
}

}  // namespace cojvm::gpu

// What caller-sensitive methods ask about the stack.

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kMethod("java/lang/reflect/Method");
const KnownMethod kInvoke(kMethod, "invoke", "(Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;");
const KnownClass kMethodAccessor("jdk/internal/reflect/MethodAccessorImpl");

/// Frames of reflection and method handles, which a caller-sensitive method looks through.
bool is_plumbing(const Method& method) {
  const Class& owner = *method.owner;
  if (!owner.is_jdk) return false;
  return kInvoke.is(method) || kMethodAccessor.is_ancestor_of(owner) ||
         owner.file->has_annotation(method.info->attributes, "Ljava/lang/invoke/LambdaForm$Compiled;");
}

Class* caller_class(JavaThread& thread) {
  Class* caller = nullptr;
  int own_frames = 2;  // getCallerClass, and the method that asks.
  walk_stack(thread, [&](const Method& method, std::uint32_t) {
    if (own_frames-- <= 0 && !is_plumbing(method)) caller = method.owner;
    return caller == nullptr;
  });
  return caller;
}

Object* class_context(JavaThread& thread) {
  std::vector<const Class*> classes;
  walk_stack(thread, [&](const Method& method, std::uint32_t) {
    if (!method.has(flag::kNative) && !is_plumbing(method)) classes.push_back(method.owner);
    return true;
  });
  return kClass.array_from(thread, classes, [](const Class* klass) { return klass->mirror; });
}

Object* latest_user_loader(JavaThread& thread) {
  Object* loader = nullptr;
  walk_stack(thread, [&](const Method& method, std::uint32_t) {
    if (!is_trusted_loader(method.owner->loader)) loader = method.owner->loader;
    return loader == nullptr;
  });
  return loader;
}

const Builtins kReflectionBuiltins("jdk/internal/reflect/Reflection",
                                   {{"getCallerClass()Ljava/lang/Class;", local<caller_class>}});
const Builtins kSecurityBuiltins("java/lang/SecurityManager", kUntil21,
                                 {{"getClassContext()[Ljava/lang/Class;", local<class_context>}});
const Builtins kVmBuiltins("jdk/internal/misc/VM",
                           {{"latestUserDefinedLoader0()Ljava/lang/ClassLoader;", local<latest_user_loader>}});

}  // namespace
}  // namespace cojvm::vm::jdk

// AccessController. No security manager ever asks it, but programs keep their Subject in a context, and may check
// permissions themselves.

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kController("java/security/AccessController", kUntil21);
const KnownClass kContext("java/security/AccessControlContext", kUntil21);
const KnownField<Object*> kDomains(kContext, "context", "[Ljava/security/ProtectionDomain;");
const KnownField<Object*> kPrivilegedContext(kContext, "privilegedContext", "Ljava/security/AccessControlContext;");
const KnownField<bool> kIsPrivileged(kContext, "isPrivileged", "Z");
const KnownField<bool> kIsAuthorized(kContext, "isAuthorized", "Z");
const KnownClass kDomain("java/security/ProtectionDomain");
const KnownClass kAction("java/security/PrivilegedAction");
const KnownMethod kRunAction(kAction, "run", "()Ljava/lang/Object;");
const KnownClass kExceptionAction("java/security/PrivilegedExceptionAction");
const KnownMethod kRunExceptionAction(kExceptionAction, "run", "()Ljava/lang/Object;");
const KnownField<Object*> kInheritedContext(kThread, "inheritedAccessControlContext",
                                            "Ljava/security/AccessControlContext;", kUntil21);

/// The arguments of the thread's innermost `doPrivileged`, which a walk could not find in a compiled frame.
class Privilege {
 public:
  Privilege(Object* context, Object* caller)
      : context(context), caller(caller), outer_(std::exchange(innermost, this)) {}
  ~Privilege() { innermost = outer_; }
  Privilege(const Privilege&) = delete;
  Privilege& operator=(const Privilege&) = delete;

  static inline constinit thread_local const Privilege* innermost = nullptr;
  Object* const context;
  Object* const caller;

 private:
  const Privilege* outer_;
};

template <const KnownMethod& kRun>
Object* execute_privileged(JavaThread& thread, Object* action, Object* context, Object* caller) {
  const Privilege privilege(context, caller);
  return kRun(thread, action).object();
}

/// Null stands for privileged code of the JDK alone.
Object* context_of_stack(JavaThread& thread) {
  const Privilege* privilege = Privilege::innermost;
  const Class* controller = &*kController;
  std::vector<Object*> domains;  // The classes on the stack keep them alive.
  walk_stack(thread, [&](const Method& method, std::uint32_t) {
    const bool is_last = method.owner == controller && method.name == "executePrivileged";
    Object* mirror = is_last ? privilege->caller : method.owner->mirror;
    Object* domain = mirror == nullptr ? nullptr : head_of_mirror(mirror).protection_domain;
    if (domain != nullptr && std::ranges::count(domains, domain) == 0) domains.push_back(domain);
    return !is_last;
  });
  if (domains.empty() && privilege != nullptr && privilege->context == nullptr) return nullptr;

  Object* array = domains.empty() ? nullptr : kDomain.array_from(thread, domains, std::identity{});
  Object* context = kContext.allocate(thread);
  kDomains(context) = array;
  kPrivilegedContext(context) = privilege == nullptr ? nullptr : privilege->context;
  kIsPrivileged(context) = privilege != nullptr;
  kIsAuthorized(context) = true;
  return context;
}

const Builtins kAccessBuiltins(
    "java/security/AccessController", kUntil21,
    {
        {"executePrivileged(Ljava/security/PrivilegedAction;Ljava/security/"
         "AccessControlContext;Ljava/lang/Class;)Ljava/lang/Object;",
         lengthy<local<execute_privileged<kRunAction>>>},
        {"executePrivileged(Ljava/security/PrivilegedExceptionAction;Ljava/security/"
         "AccessControlContext;Ljava/lang/Class;)Ljava/lang/Object;",
         lengthy<local<execute_privileged<kRunExceptionAction>>>},
        {"getStackAccessControlContext()Ljava/security/AccessControlContext;", local<context_of_stack>},
        {"ensureMaterializedForStackWalk(Ljava/lang/Object;)V", nothing},
        {"getProtectionDomain(Ljava/lang/Class;)Ljava/security/ProtectionDomain;",
         local<[](Object* mirror) -> Object* { return head_of_mirror(mirror).protection_domain; }>},
        {"getInheritedAccessControlContext()Ljava/security/AccessControlContext;",
         local<[](JavaThread& thread) -> Object* { return kInheritedContext(current_thread(thread)); }>},
    });

}  // namespace
}  // namespace cojvm::vm::jdk

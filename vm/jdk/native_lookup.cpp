#include "vm/jdk/native_lookup.hpp"

#include <cctype>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/libraries.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownMethod kFindNative(kClassLoader, "findNative", "(Ljava/lang/ClassLoader;Ljava/lang/String;)J", kUntil21);
const KnownMethod kFindCheckedNative(kClassLoader, "findNative",
                                     "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
                                     kSince25);
const KnownMethod kSystemLoader(kClassLoader, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");
const KnownClass kLibraries("jdk/internal/loader/NativeLibraries");
const KnownMethod kLoadingClass(kLibraries, "getFromClass", "()Ljava/lang/Class;");

std::string mangle(std::string_view name) {
  std::string mangled;
  for (const char16_t unit : from_utf8(name)) {
    if (const std::size_t escape = std::u16string_view(u"_;[").find(unit); escape != std::u16string_view::npos) {
      mangled += fmt::format("_{}", escape + 1);
    } else if (unit == '/' || (unit < 0x80 && std::isalnum(unit) != 0)) {
      mangled += unit == '/' ? '_' : static_cast<char>(unit);
    } else {
      mangled += fmt::format("_0{:04x}", static_cast<unsigned>(unit));
    }
  }
  return mangled;
}

/// Null in a thread that native code has attached.
Method* calling_native(const JavaThread& thread) {
  Method* native = nullptr;
  walk_stack(thread, [&](Method& method, std::uint32_t) {
    native = &method;
    return false;
  });
  return native;
}

}  // namespace

void* find_native_function(JavaThread& thread, const Method& method) {
  const std::string short_name = fmt::format("Java_{}_{}", mangle(method.owner->name), mangle(method.name));
  const std::size_t result_length = Signature(method.descriptor).result.size();
  const std::array names{
      short_name,
      short_name + "__" + mangle(method.descriptor.substr(1, method.descriptor.size() - result_length - 2))};
  Object* loader = method.owner->loader;
  for (const std::string& name : names) {
    if (void* function = loader == nullptr ? find_in_libjava(name) : nullptr) return function;
  }
  for (const std::string& name : names) {
    Object* symbol = new_string(thread, name);
    const Value function = runs(kUntil21) ? kFindNative(thread, loader, symbol)
                                          : kFindCheckedNative(thread, loader, method.owner->mirror, symbol,
                                                               new_string(thread, method.name));
    if (function.bits != 0) return function.as<void*>();
  }
  throw_new(thread, Exception::unsatisfied_link_error, "'{}'", method.readable_signature(method.owner->java_name()));
}

Object* loader_for_jni(JavaThread& thread) {
  const Method* native = calling_native(thread);
  if (native == nullptr) return kSystemLoader(thread).object();
  const Class& caller = *native->owner;
  // JNI_OnLoad sees the loader that is loading its library.
  if (kLibraries.is(caller)) return class_of_mirror(kLoadingClass(thread).object()).loader;
  return caller.loader;
}

bool is_in_jdk_native(const JavaThread& thread) {
  const Method* native = calling_native(thread);
  return native != nullptr && native->owner->is_jdk;
}

void* refuse_native_call() {
  JavaThread* thread = JavaThread::current();
  if (Method* native = thread == nullptr ? nullptr : calling_native(*thread))
    thread->running([&] { refused(*thread, *native, nullptr); });
  return nullptr;
}

}  // namespace cojvm::vm::jdk

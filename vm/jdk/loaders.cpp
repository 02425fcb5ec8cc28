#include "vm/jdk/loaders.hpp"

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/direct_buffers.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/access.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/synchronization.hpp"
#include "vm/runtime/verifier/verifier.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownMethod kLoadClass(kClassLoader, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");
const KnownField<Object*> kParallelLockMap(kClassLoader, "parallelLockMap", "Ljava/util/concurrent/ConcurrentHashMap;");
const KnownField<Object*> kClassData(kClass, "classData", "Ljava/lang/Object;");
const KnownClass kAppLoader("jdk/internal/loader/ClassLoaders$AppClassLoader");
const KnownMethod kAppendToClassPath(kAppLoader, "appendToClassPathForInstrumentation", "(Ljava/lang/String;)V");
const KnownClass kLoaders("jdk/internal/loader/ClassLoaders");
const KnownMethod kGetAppLoader(kLoaders, "appClassLoader", "()Ljava/lang/ClassLoader;");
const KnownClass kPlatformLoader("jdk/internal/loader/ClassLoaders$PlatformClassLoader");
const KnownClass kAccessorLoader("jdk/internal/reflect/DelegatingClassLoader", kUntil21);

// ClassLoader.defineClass0's flags.
constexpr std::int32_t kNestmate = 1;
constexpr std::int32_t kHidden = 2;
constexpr std::int32_t kStrong = 4;

std::string internal_name(Object* name) { return name == nullptr ? "" : slashed(to_utf8(name)); }

base::Bytes bytes_from(JavaThread& thread, Object* array, std::int32_t offset, std::int32_t length) {
  if (offset < 0 || length < 0 || length > non_null(thread, array)->length - offset) {
    throw_new(thread, Exception::array_index_out_of_bounds);
  }
  const base::ByteView bytes = bytes_in(array).subspan(offset, length);
  return {bytes.begin(), bytes.end()};
}

base::Bytes read_raw_memory(JavaThread& /*thread*/, const std::uint8_t* address, std::int32_t length) {
  return {address, address + length};
}

Class* define_named(JavaThread& thread, Object* loader, Object* name, base::Bytes bytes, Object* domain,
                    Object* source) {
  const bool is_jdk = is_trusted_loader(loader) || (source != nullptr && to_utf8(source).starts_with("jrt:/"));
  return &define_class(thread, std::move(bytes), {loader, internal_name(name), domain, is_jdk});
}

Class* define_from_array(JavaThread& thread, Object* loader, Object* name, Object* array, std::int32_t offset,
                         std::int32_t length, Object* domain, Object* source) {
  return define_named(thread, loader, name, bytes_from(thread, array, offset, length), domain, source);
}

Class* define_from_buffer(JavaThread& thread, Object* loader, Object* name, Object* buffer, std::int32_t offset,
                          std::int32_t length, Object* domain, Object* source) {
  base::Bytes bytes = ask_first_node<&read_raw_memory>(thread, direct_buffer_address(buffer) + offset, length);
  return define_named(thread, loader, name, std::move(bytes), domain, source);
}

Class* define_unsafely(JavaThread& thread, Object* /*unsafe*/, Object* name, Object* array, std::int32_t offset,
                       std::int32_t length, Object* loader, Object* domain) {
  return define_from_array(thread, loader, name, array, offset, length, domain, nullptr);
}

Class* define_for_lookup(JavaThread& thread, Object* loader, Class& lookup, Object* name, Object* array,
                         std::int32_t offset, std::int32_t length, Object* domain, bool should_initialize,
                         std::int32_t flags, Object* class_data) {
  Class* host = (flags & kNestmate) != 0 ? &nest_host_of(thread, lookup) : nullptr;
  const bool is_hidden = (flags & kHidden) != 0;
  Class& klass = define_class(thread, bytes_from(thread, array, offset, length),
                              {.loader = loader,
                               .name = internal_name(name),
                               .protection_domain = domain,
                               .is_jdk = lookup.is_jdk,
                               .is_hidden = is_hidden,
                               .nest_host = host,
                               .lives_with_loader = !is_hidden || (flags & kStrong) != 0});
  kClassData(klass.mirror) = class_data;
  verify(thread, klass);
  if (should_initialize) initialize(thread, klass);
  return &klass;
}

Class* for_name(JavaThread& thread, Object* name, bool should_initialize, Object* loader) {
  const std::string given = to_utf8(non_null(thread, name));
  const std::string internal = slashed(given);
  const bool is_legal = given.find('/') == std::string::npos && (internal.starts_with('[') || is_class_name(internal));
  Class* klass = is_legal ? find_class(thread, loader, internal) : nullptr;
  if (klass == nullptr) throw_new(thread, Exception::class_not_found, internal);
  if (should_initialize) initialize(thread, *klass);
  return klass;
}

Class* find_bootstrap_class(JavaThread& thread, Object* name) {
  const std::string internal = internal_name(name);
  return is_class_name(internal) ? find_class(thread, nullptr, internal) : nullptr;
}

Class* find_loaded(JavaThread& thread, Object* loader, Object* name) {
  return find_loaded_class(thread, loader, internal_name(name));
}

const Builtins kLoaderBuiltins("java/lang/ClassLoader",
                               {
                                   {"registerNatives()V", nothing},
                                   {"defineClass0(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;[BIILjava/"
                                    "security/ProtectionDomain;ZILjava/lang/Object;)Ljava/lang/Class;",
                                    local<define_for_lookup>},
                                   {"defineClass1(Ljava/lang/ClassLoader;Ljava/lang/String;[BIILjava/security/"
                                    "ProtectionDomain;Ljava/lang/String;)Ljava/lang/Class;",
                                    local<define_from_array>},
                                   {"defineClass2(Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/nio/"
                                    "ByteBuffer;IILjava/security/ProtectionDomain;Ljava/lang/String;)Ljava/lang/Class;",
                                    local<define_from_buffer>},
                                   {"findBootstrapClass(Ljava/lang/String;)Ljava/lang/Class;",
                                    local<find_bootstrap_class>},
                                   {"findLoadedClass0(Ljava/lang/String;)Ljava/lang/Class;", local<find_loaded>},
                               });
const Builtins kClassBuiltins(
    "java/lang/Class",
    {{"forName0(Ljava/lang/String;ZLjava/lang/ClassLoader;Ljava/lang/Class;)Ljava/lang/Class;", local<for_name>}});
const Builtins kUnsafeBuiltins(
    "jdk/internal/misc/Unsafe",
    {{"defineClass0(Ljava/lang/String;[BIILjava/lang/ClassLoader;Ljava/security/ProtectionDomain;)Ljava/lang/Class;",
      local<define_unsafely>}});

}  // namespace

Class* ask_loader(JavaThread& thread, Object* loader, std::string_view name) {
  std::optional<ScopedMonitor> serialized;
  if (kParallelLockMap(loader) == nullptr && !thread.is_proxy()) serialized.emplace(thread, loader);
  Object* mirror = kLoadClass(thread, loader, new_string(thread, dotted(name))).object();
  return mirror == nullptr ? nullptr : &class_of_mirror(mirror);
}

void append_to_class_path(JavaThread& thread, Object* path) {
  kAppendToClassPath(thread, kGetAppLoader(thread).object(), path);
}

bool is_built_in_loader(Object* loader) {
  return loader == nullptr || kPlatformLoader.is(class_of(loader)) || kAppLoader.is(class_of(loader));
}

bool is_trusted_loader(Object* loader) {
  return loader == nullptr || kPlatformLoader.is(class_of(loader)) || kAccessorLoader.is(class_of(loader));
}

}  // namespace cojvm::vm::jdk

#include "vm/jdk/agents.hpp"

#include "vm/jdk/boot_class_path.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/main_method.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/roots.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

using Long = std::int64_t;

const KnownClass kInstrumentation("sun/instrument/InstrumentationImpl");
const KnownMethod kNewOlder(kInstrumentation, "<init>", "(JZZ)V", kOnly17);
const KnownMethod kNewNewer(kInstrumentation, "<init>", "(JZZZ)V", kSince21);
const KnownMethod kStartAgent(kInstrumentation, "loadClassAndStartAgent",
                              "(Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;)V");
const KnownMethod kTransform(kInstrumentation, "transform",
                             "(Ljava/lang/Module;Ljava/lang/ClassLoader;Ljava/lang/String;Ljava/lang/Class;Ljava/"
                             "security/ProtectionDomain;[BZ)[B");
const KnownClass kModules("jdk/internal/module/Modules");
const KnownMethod kTransformedByAgent(kModules, "transformedByAgent", "(Ljava/lang/Module;)V");
const KnownClass kAgentJar("cojvm/runtime/AgentJar");
const KnownMethod kReadAgentJar(kAgentJar, "<init>", "(Ljava/lang/String;Ljava/lang/String;)V");
const KnownField<Object*> kAgentClass(kAgentJar, "agentClass", "Ljava/lang/String;");
const KnownField<Object*> kBootJars(kAgentJar, "bootClassPath", "[Ljava/lang/String;");
const KnownField<bool> kWantsRetransforming(kAgentJar, "wantsRetransforming", "Z");

/// An Object[] of the instrumentations that have ever had a transformer, in that order. It is retained.
std::atomic<Object*> transforming{nullptr};
/// What a transformer itself loads is left alone.
constinit thread_local bool is_in_transformer = false;

void set_transforming(JavaThread& /*thread*/, Object* all) { transforming = keep_forever(all); }

void note_transformer(JavaThread& thread, Object* instrumentation) {
  const ScopedMonitor serialized(thread, kInstrumentation->mirror);
  std::vector<Object*> all;
  if (Object* earlier = transforming) all.assign(references_in(earlier).begin(), references_in(earlier).end());
  if (std::ranges::count(all, instrumentation) != 0) return;
  all.push_back(instrumentation);
  on_all_nodes<&set_transforming>(thread, kObject.array_from(thread, all, std::identity{}));
}

Object* named_module(JavaThread& /*thread*/, Object* loader, std::string_view package) {
  return directory().modules.module_with(loader, package).object;
}

/// Empty if no transformer has changed it. Those that could retransform come last, as the specification has it.
base::Bytes run_transformers(JavaThread& thread, Object* loader, std::string_view name, Object* domain,
                             const base::Bytes& bytes) {
  if (thread.thread_object == nullptr || std::exchange(is_in_transformer, true)) return {};
  Object* changed = guarded([&]() -> Object* {
    Object* module = ask_first_node<&named_module>(thread, loader, package_of(name));
    Object* text = name.empty() ? nullptr : new_string(thread, name);
    Object* file = new_byte_array(thread, bytes);
    bool is_changed = false;
    for (const bool could_retransform : {false, true}) {
      for (Object* instrumentation : references_in(transforming)) {
        Object* result =
            kTransform(thread, instrumentation, module, loader, text, kNull, domain, file, could_retransform).object();
        is_changed |= result != nullptr;
        if (result != nullptr) file = result;
      }
    }
    if (is_changed && module != nullptr) kTransformedByAgent(thread, module);
    return is_changed ? file : nullptr;
  });
  is_in_transformer = false;
  throw_if_pending(thread);
  return changed == nullptr ? base::Bytes() : base::Bytes(bytes_in(changed).begin(), bytes_in(changed).end());
}

void add_boot_jar(JavaThread& /*thread*/, const std::string& jar) { append_to_boot_class_path(jar); }

/// The library passes an agent's handle to each native. Ours only says whether it has asked to retransform.
void start_agent(JavaThread& thread, Object* path, std::string_view attribute, std::string_view method,
                 Object* options) {
  Object* jar = kReadAgentJar.construct(thread, path, new_string(thread, attribute));
  for (Object* boot_jar : references_in(kBootJars(jar)))
    on_first_node<&add_boot_jar>(thread, to_standard_utf8(boot_jar));
  append_to_class_path(thread, path);
  const Long handle = kWantsRetransforming(jar) ? 1 : 0;
  Object* instrumentation = (runs(kOnly17) ? kNewOlder : kNewNewer).construct(thread, handle, false, false, false);
  kStartAgent(thread, instrumentation, static_cast<Object*>(kAgentClass(jar)), new_string(thread, method), options);
}

void append_to_search(JavaThread& thread, Object* /*instrumentation*/, Long /*handle*/, Object* jar,
                      bool to_boot_loader) {
  if (!to_boot_loader) return append_to_class_path(thread, jar);
  on_first_node<&add_boot_jar>(thread, to_standard_utf8(jar));
}

template <typename Predicate>
Object* classes_where(JavaThread& thread, Predicate is_wanted) {
  const ClassPin all_classes;
  std::vector<const Class*> classes;
  for_each_class([&](const Class& klass) {
    if (!klass.is_primitive() && is_wanted(klass)) classes.push_back(&klass);
  });
  return kClass.array_from(thread, classes, [](const Class* klass) { return klass->mirror; });
}

Object* loaded_classes(JavaThread& thread) {
  return classes_where(thread, [](const Class&) { return true; });
}

Object* initiated_classes(JavaThread& thread, Object* /*instrumentation*/, Long /*handle*/, Object* loader) {
  return classes_where(
      thread, [&](const Class& klass) { return find_cached_class(loader, klass.element().name) == &klass.element(); });
}

Long object_size(JavaThread& thread, Object* /*instrumentation*/, Long /*handle*/, Object* object) {
  const Class& klass = class_of(non_null(thread, object));
  const std::size_t bytes = klass.is_array() ? array_bytes(klass, object->length) : klass.shape.instance_bytes;
  return static_cast<Long>((bytes + heap::kGranuleBytes - 1) / heap::kGranuleBytes * heap::kGranuleBytes);
}

const Builtins kBuiltins(
    kInstrumentation.name(),
    {
        {"loadAgent0(Ljava/lang/String;)V", local<[](JavaThread& thread, Object* jar) {
           start_agent(thread, jar, "Launcher-Agent-Class", "agentmain", nullptr);
         }>},
        {"setHasTransformers(JZ)V", local<note_transformer>},
        {"setHasRetransformableTransformers(JZ)V", local<note_transformer>},
        // Or else the library would refuse a transformer that is also meant for classes as they load.
        {"isRetransformClassesSupported0(J)Z", local<[](Object*, Long handle) { return handle != 0; }>},
        {"isModifiableClass0(JLjava/lang/Class;)Z", nothing},
        {"retransformClasses0(J[Ljava/lang/Class;)V", refused},
        {"getAllLoadedClasses0(J)[Ljava/lang/Class;", central<loaded_classes>},
        {"getInitiatedClasses0(JLjava/lang/ClassLoader;)[Ljava/lang/Class;", central<initiated_classes>},
        {"getObjectSize0(JLjava/lang/Object;)J", local<object_size>},
        {"appendToClassLoaderSearch0(JLjava/lang/String;Z)V", local<append_to_search>},
    });

}  // namespace

void start_agents(JavaThread& thread) {
  for (const std::string_view agent : the_vm.options->agents) {
    const std::size_t equals = agent.find('=');
    Object* options = equals != std::string_view::npos ? platform_string(thread, agent.substr(equals + 1)) : nullptr;
    start_agent(thread, platform_string(thread, agent.substr(0, equals)), "Premain-Class", "premain", options);
  }
}

void transform_class(JavaThread& thread, const Definition& definition, base::Bytes& bytes) {
  if (transforming == nullptr) return;
  base::Bytes changed =
      on_principal<&run_transformers>(thread, definition.loader, definition.name, definition.protection_domain, bytes);
  if (!changed.empty()) bytes = std::move(changed);
}

}  // namespace cojvm::vm::jdk

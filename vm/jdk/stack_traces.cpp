// Stack traces and StackWalker. A throwable's backtrace is a long[] of PackedLocations, so any node can read it.

#include "vm/jdk/stack_traces.hpp"

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/method_handles.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/jdk/trips.hpp"
#include "vm/jdk/virtual_threads.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/whereabouts.hpp"
#include "vm/runtime/synchronization.hpp"

namespace cojvm::vm::jdk {
namespace {

constexpr std::int32_t kNativeLine = -2;

const KnownField<Object*> kBacktrace(kThrowable, "backtrace", "Ljava/lang/Object;");
const KnownField<std::int32_t> kDepth(kThrowable, "depth", "I");
/// Keeps the classes of the backtrace: null, their one loader, or an Object[] of several.
const KnownField<Object*> kTracedLoaders(kThrowable, "vm.tracedLoaders", "Ljava/lang/Object;");
const KnownClass kElement("java/lang/StackTraceElement");
const KnownField<Object*> kElementClass(kElement, "declaringClassObject", "Ljava/lang/Class;");
const KnownField<Object*> kElementLoader(kElement, "classLoaderName", "Ljava/lang/String;");
const KnownField<Object*> kElementModule(kElement, "moduleName", "Ljava/lang/String;");
const KnownField<Object*> kElementVersion(kElement, "moduleVersion", "Ljava/lang/String;");
const KnownField<Object*> kElementClassName(kElement, "declaringClass", "Ljava/lang/String;");
const KnownField<Object*> kElementMethod(kElement, "methodName", "Ljava/lang/String;");
const KnownField<Object*> kElementFile(kElement, "fileName", "Ljava/lang/String;");
const KnownField<std::int32_t> kElementLine(kElement, "lineNumber", "I");
const KnownMethod kGetName(kClass, "getName", "()Ljava/lang/String;");
const KnownField<Object*> kLoaderName(kClassLoader, "name", "Ljava/lang/String;");
const KnownClass kModule("java/lang/Module");
const KnownField<Object*> kModuleName(kModule, "name", "Ljava/lang/String;");
const KnownField<Object*> kModuleDescriptor(kModule, "descriptor", "Ljava/lang/module/ModuleDescriptor;");
const KnownClass kDescriptor("java/lang/module/ModuleDescriptor");
const KnownMethod kRawVersion(kDescriptor, "rawVersion", "()Ljava/util/Optional;");
const KnownClass kOptional("java/util/Optional");
const KnownField<Object*> kOptionalValue(kOptional, "value", "Ljava/lang/Object;");
std::size_t max_trace_depth() {
  return the_vm.options->max_trace_depth != 0 ? the_vm.options->max_trace_depth : SIZE_MAX;
}

/// For frames of the calling thread, none of them hidden.
Object* loaders_to_keep(JavaThread& thread, const std::vector<PackedLocation>& locations) {
  std::vector<Object*> loaders;
  for (const PackedLocation& location : locations) {
    const Class& owner = class_with_id(location.owner);
    if (!owner.is_permanent && std::ranges::find(loaders, owner.loader) == loaders.end())
      loaders.push_back(owner.loader);
  }
  if (loaders.size() > 1) return kObject.array_from(thread, loaders, std::identity{});
  return loaders.empty() ? nullptr : loaders.front();
}

/// A backtrace that starts in a hidden frame has one element more than the throwable's depth.
Object* fill_in(JavaThread& thread, Object* throwable) {
  const Class& klass = class_of(throwable);
  const Capture trace = capture(thread, max_trace_depth(), false, [&](const Method& method) {
    return (method.name == "fillInStackTrace" || method.name == "<init>") && klass.is_subtype_of(*method.owner);
  });
  const auto depth = static_cast<std::int32_t>(trace.locations.size());
  Object* backtrace = new_array(thread, primitive_array_class(BasicType::long_), depth + (trace.starts_hidden ? 1 : 0));
  std::ranges::copy(trace.locations, backtrace->elements<PackedLocation>());
  kTracedLoaders(throwable) = loaders_to_keep(thread, trace.locations);
  kBacktrace(throwable) = backtrace;
  kDepth(throwable) = depth;
  return throwable;
}

void init_elements(JavaThread& thread, Object* elements, Object* backtrace) {
  for (std::int32_t index = 0; backtrace != nullptr && index < std::min(elements->length, backtrace->length); ++index) {
    const PackedLocation location = backtrace->elements<PackedLocation>()[index];
    init_element(thread, references_in(elements)[index], location.method(), location.bci);
  }
}

/// Empty unless `mounted` is null, or is mounted on the thread.
std::vector<PackedLocation> capture_local_thread(JavaThread& thread, ThreadId id, Object* mounted) {
  std::vector<PackedLocation> locations;
  the_vm.threads->with_others_stopped(thread, [&] {
    // A walk may fault, which it must not under the table's lock. The thread cannot end while it has frames.
    const JavaThread* target = nullptr;
    with_thread(id, [&](JavaThread& found) { target = found.top_frame != nullptr ? &found : nullptr; });
    if (target != nullptr && (mounted == nullptr || target->virtual_thread == mounted))
      locations = stack_of_stopped(*target, max_trace_depth());
  });
  return locations;
}

/// Null if the thread has ended, or is virtual and not mounted.
Object* trace_of_other(JavaThread& thread, Object* target) {
  Object* mounted = is_virtual(target) ? target : nullptr;
  Object* carrier = mounted != nullptr ? load_volatile(thread, kCarrierOf(target)) : target;
  const bool is_away = carrier != nullptr && is_absent_carrier(carrier);
  if (is_away) mounted = carrier = host_of(thread, target);
  const ThreadId id = carrier != nullptr ? id_of_thread(carrier) : ThreadId{};
  if (id == ThreadId{}) return nullptr;
  const ClassPin all_classes;
  std::vector<PackedLocation> stack = stack_of_thread(thread, id, mounted);
  if (is_away && host_of(thread, target) != carrier) return nullptr;
  std::erase_if(stack, [](const PackedLocation& location) { return location.method().is_hidden_frame; });
  return stack.empty() ? nullptr : new_stack_trace(thread, stack);
}

Object* dump_threads(JavaThread& thread, Object* threads) {
  const ClassPin all_classes;
  Object* traces = new_array(thread, array_class_of(thread, array_class_of(thread, *kElement)), threads->length);
  for (std::int32_t index = 0; index < threads->length; ++index) {
    Object* target = references_in(threads)[index];
    const ThreadId id = target == nullptr ? ThreadId{} : id_of_thread(target);
    if (id == ThreadId{}) continue;
    Object* trace = new_stack_trace(thread, stack_of_thread(thread, id));
    references_in(traces)[index] = trace;
  }
  return traces;
}

const Builtins kThrowableBuiltins("java/lang/Throwable",
                                  {{"fillInStackTrace(I)Ljava/lang/Throwable;", local<fill_in>}});
const Builtins kOlderElementBuiltins(kElement.name(), kOnly17,
                                     {{"initStackTraceElements([Ljava/lang/StackTraceElement;Ljava/lang/Throwable;)V",
                                       local<[](JavaThread& thread, Object* elements, Object* throwable) {
                                         init_elements(thread, elements, kBacktrace(throwable));
                                       }>}});
const Builtins kElementBuiltins(kElement.name(), kSince21,
                                {{"initStackTraceElements([Ljava/lang/StackTraceElement;Ljava/lang/Object;I)V",
                                  local<init_elements>}});
const Builtins kNewerThreadBuiltins("java/lang/Thread", kSince21,
                                    {{"getStackTrace0()Ljava/lang/Object;", local<trace_of_other>}});
const Builtins kThreadBuiltins("java/lang/Thread", {{"dumpThreads([Ljava/lang/Thread;)[[Ljava/lang/StackTraceElement;",
                                                     local<dump_threads>}});
}  // namespace

void init_element(JavaThread& thread, Object* element, const Method& method, std::uint32_t bci) {
  const Class& owner = *method.owner;
  kElementClass(element) = owner.mirror;
  kElementClassName(element) = kGetName(thread, owner.mirror).object();
  kElementMethod(element) = intern(thread, method.name);
  if (owner.loader != nullptr) kElementLoader(element) = kLoaderName(owner.loader);
  if (Object* module = kClassModule(owner.mirror); module != nullptr && kModuleName(module) != nullptr) {
    kElementModule(element) = kModuleName(module);
    kElementVersion(element) = kOptionalValue(kRawVersion(thread, kModuleDescriptor(module)).object());
  }
  if (const auto source = owner.file->attributes.find("SourceFile")) {
    kElementFile(element) = intern(thread, owner.pool().utf8(read_u2(source->data())));
  }
  kElementLine(element) = method.has(flag::kNative) ? kNativeLine
                          : method.info->code       ? method.info->code->line_of(bci)
                                                    : -1;
}

std::optional<PackedLocation> throw_location(Object* throwable) {
  Object* backtrace = kBacktrace(throwable);
  if (backtrace == nullptr || backtrace->length == 0 || backtrace->length != kDepth(throwable)) return std::nullopt;
  return backtrace->elements<PackedLocation>()[0];
}

std::vector<PackedLocation> stack_of_thread(JavaThread& thread, ThreadId id, Object* mounted) {
  const NodeId node = locate(thread, id);
  std::vector<PackedLocation> stack = on_node<&capture_local_thread>(thread, node, id, mounted);
  // Between two nodes, a thread has only its outer frames to show.
  if (stack.empty() && node != birthplace_of(id))
    stack = on_node<&capture_local_thread>(thread, birthplace_of(id), id, mounted);
  return stack;
}

std::vector<PackedLocation> stack_of_stopped(const JavaThread& target, std::size_t max_depth) {
  if (max_depth == 0) return {};
  return capture(target, max_depth, true, [](const Method&) { return false; }).locations;
}

Object* new_stack_trace(JavaThread& thread, std::span<const PackedLocation> locations) {
  return kElement.array_from(thread, locations, [&](const PackedLocation& location) {
    Object* element = kElement.allocate(thread);
    init_element(thread, element, location.method(), location.bci);
    return element;
  });
}

}  // namespace cojvm::vm::jdk

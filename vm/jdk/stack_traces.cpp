// Stack traces and StackWalker. A throwable's backtrace is a long[] of PackedLocations, so any node can read it.

#include "vm/jdk/stack_traces.hpp"

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/method_handles.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/whereabouts.hpp"

namespace cojvm::vm::jdk {
namespace {

constexpr std::size_t kMaxTraceDepth = 1024;
constexpr std::size_t kUsualTraceDepth = 64;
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
const KnownClass kFrameInfo("java/lang/StackFrameInfo");
const KnownField<Object*> kFrameMember(kFrameInfo, "memberName", "Ljava/lang/Object;");
const KnownField<std::int32_t> kFrameBci(kFrameInfo, "bci", "I");
const KnownClass kStackWalker("java/lang/StackWalker");
const KnownClass kAbstractWalker("java/lang/StackStreamFactory$AbstractStackWalker");
const KnownMethod kDoStackWalk(kAbstractWalker, "doStackWalk", "(JIIII)Ljava/lang/Object;");

// StackStreamFactory's modes.
constexpr std::int64_t kClassesOnly = 0x2, kCallerClass = 0x4, kShowHidden = 0x20, kLiveFrames = 0x100;

struct Capture {
  std::vector<PackedLocation> locations;
  bool starts_hidden = false;
};

/// Leaves out the innermost frames for which `is_preamble` holds.
template <typename Predicate>
Capture capture(const JavaThread& thread, std::size_t limit, bool shows_hidden, Predicate is_preamble) {
  Capture result;
  result.locations.reserve(kUsualTraceDepth);
  bool in_preamble = true;
  walk_stack(thread, [&](const Method& method, std::uint32_t bci) {
    if (in_preamble && is_preamble(method)) return true;
    if (std::exchange(in_preamble, false)) result.starts_hidden = method.is_hidden_frame;
    if (shows_hidden || !method.is_hidden_frame) result.locations.push_back(PackedLocation::of(method, bci));
    return result.locations.size() < limit;
  });
  return result;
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
  const Capture trace = capture(thread, kMaxTraceDepth, false, [&](const Method& method) {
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

void init_elements(JavaThread& thread, Object* elements, Object* throwable) {
  Object* backtrace = kBacktrace(throwable);
  for (std::int32_t index = 0; backtrace != nullptr && index < std::min(elements->length, backtrace->length); ++index) {
    const PackedLocation location = backtrace->elements<PackedLocation>()[index];
    init_element(thread, references_in(elements)[index], location.method(), location.bci);
  }
}

std::vector<PackedLocation> capture_local_thread(JavaThread& thread, ThreadId id) {
  std::vector<PackedLocation> locations;
  the_vm.threads->with_others_stopped(thread, [&] {
    with_thread(id, [&](JavaThread& target) { locations = stack_of_stopped(target, kMaxTraceDepth); });
  });
  return locations;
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

/// The frames that a StackWalker has yet to fetch. Its address is the walk's anchor.
using Walk = std::span<const PackedLocation>;

std::int32_t fetch_frames(JavaThread& /*thread*/, Object* /*walker*/, std::int64_t mode, std::int64_t anchor,
                          std::int32_t count, std::int32_t index, Object* frames) {
  for (Walk& rest = *reinterpret_cast<Walk*>(anchor); count > 0 && !rest.empty();
       --count, ++index, rest = rest.subspan(1)) {
    Method& method = rest.front().method();
    ReferenceSlot& frame = references_in(frames)[index];
    if ((mode & kClassesOnly) != 0) {
      frame = method.owner->mirror;
    } else {
      init_member_name(kFrameMember(frame), method);
      kFrameBci(frame) = rest.front().bci;
    }
  }
  return index;
}

Object* walk(JavaThread& thread, Object* walker, std::int64_t mode, std::int32_t skipped, std::int32_t count,
             std::int32_t index, Object* frames) {
  if ((mode & kLiveFrames) != 0)
    throw_new(thread, Exception::unsupported_operation, "CoJVM does not support LiveStackFrame");
  const Class& outer = *kStackWalker;
  const Class& inner = *kAbstractWalker;
  const Capture trace =
      capture(thread, SIZE_MAX, (mode & (kShowHidden | kCallerClass)) == kShowHidden,
              [&](const Method& method) { return method.owner == &outer || method.owner->is_subtype_of(inner); });
  Walk rest = Walk(trace.locations).subspan(std::min<std::size_t>(skipped, trace.locations.size()));
  const auto anchor = reinterpret_cast<std::int64_t>(&rest);
  const std::int32_t end = fetch_frames(thread, walker, mode, anchor, count, index, frames);
  return kDoStackWalk(thread, walker, anchor, skipped, count, index, end).object();
}

const Builtins kThrowableBuiltins("java/lang/Throwable",
                                  {{"fillInStackTrace(I)Ljava/lang/Throwable;", local<fill_in>}});
const Builtins kElementBuiltins("java/lang/StackTraceElement",
                                {
                                    {"initStackTraceElements([Ljava/lang/StackTraceElement;Ljava/lang/Throwable;)V",
                                     local<init_elements>},
                                    {"initStackTraceElement(Ljava/lang/StackTraceElement;Ljava/lang/StackFrameInfo;)V",
                                     local<[](JavaThread& thread, Object* element, Object* frame) {
                                       init_element(thread, element, member_name_target(kFrameMember(frame)),
                                                    kFrameBci(frame));
                                     }>},
                                });
const Builtins kThreadBuiltins("java/lang/Thread", {{"dumpThreads([Ljava/lang/Thread;)[[Ljava/lang/StackTraceElement;",
                                                     local<dump_threads>}});
const Builtins kFactoryBuiltins("java/lang/StackStreamFactory",
                                {{"checkStackWalkModes()Z", local<[] { return true; }>}});
const Builtins kWalkerBuiltins("java/lang/StackStreamFactory$AbstractStackWalker",
                               {
                                   {"callStackWalk(JIII[Ljava/lang/Object;)Ljava/lang/Object;", local<walk>},
                                   {"fetchStackFrames(JJII[Ljava/lang/Object;)I", local<fetch_frames>},
                               });

}  // namespace

std::optional<PackedLocation> throw_location(Object* throwable) {
  Object* backtrace = kBacktrace(throwable);
  if (backtrace == nullptr || backtrace->length == 0 || backtrace->length != kDepth(throwable)) return std::nullopt;
  return backtrace->elements<PackedLocation>()[0];
}

std::vector<PackedLocation> stack_of_thread(JavaThread& thread, ThreadId id) {
  const NodeId node = locate(thread, id);
  std::vector<PackedLocation> stack = on_node<&capture_local_thread>(thread, node, id);
  // Between two nodes, a thread has only its outer frames to show.
  if (stack.empty() && node != birthplace_of(id)) stack = on_node<&capture_local_thread>(thread, birthplace_of(id), id);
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

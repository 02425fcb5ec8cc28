// java.lang.StackWalker.
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/method_handles.hpp"
#include "vm/jdk/stack_traces.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/virtual_threads.hpp"
#include "vm/runtime/interned_strings.hpp"

namespace cojvm::vm::jdk {
namespace {

using Int = std::int32_t;
using Long = std::int64_t;

const KnownClass kStackWalker("java/lang/StackWalker");
const KnownClass kAbstractWalker("java/lang/StackStreamFactory$AbstractStackWalker");
const KnownMethod kDoStackWalk(kAbstractWalker, "doStackWalk", "(JIIII)Ljava/lang/Object;");
const KnownClass kFrameInfo("java/lang/StackFrameInfo");
const KnownField<Int> kFrameBci(kFrameInfo, "bci", "I");
const KnownField<Object*> kFrameMember(kFrameInfo, "memberName", "Ljava/lang/Object;", kUntil21);
const KnownField<Object*> kFrameName(kFrameInfo, "name", "Ljava/lang/String;", kSince25);
const KnownField<Object*> kFrameType(kFrameInfo, "type", "Ljava/lang/Object;", kSince25);
const KnownClass kClassFrameInfo("java/lang/ClassFrameInfo", kSince25);
const KnownField<Object*> kClassOrMethod(kClassFrameInfo, "classOrMemberName", "Ljava/lang/Object;");
const KnownField<Int> kFrameFlags(kClassFrameInfo, "flags", "I");
const KnownClass kResolvedMethod("java/lang/invoke/ResolvedMethodName", kSince25);
const KnownField<Object*> kResolvedOwner(kResolvedMethod, "vmholder", "Ljava/lang/Class;");
const KnownField<PackedLocation> kResolvedTarget(kResolvedMethod, "vm.target", "J");

// StackStreamFactory's modes.
constexpr Long kClassesOnly = 0x2, kCallerClass = 0x4, kShowHidden = 0x20, kLiveFrames = 0x100;
/// The bits of a frame's flags that are the library's own.
constexpr Int kWalkerFlags = ~0xFF'FFFF;

/// The frames that a StackWalker has yet to fetch. Its address is the walk's anchor.
using Walk = std::span<const PackedLocation>;

void fill_frame(JavaThread& thread, ReferenceSlot& frame, PackedLocation location, Long mode) {
  Method& method = location.method();
  if (runs(kSince25)) kFrameFlags(frame) = (kFrameFlags(frame) & kWalkerFlags) | member_flags(method);
  if ((mode & kClassesOnly) != 0) {
    (runs(kSince25) ? kClassOrMethod(frame) : frame) = method.owner->mirror;
    return;
  }
  kFrameBci(frame) = location.bci;
  if (runs(kUntil21)) return init_member_name(kFrameMember(frame), method);
  Object* resolved = kResolvedMethod.allocate(thread);
  kResolvedOwner(resolved) = method.owner->mirror;
  kResolvedTarget(resolved) = location;
  kClassOrMethod(frame) = resolved;
}

Method& method_of(Object* frame) {
  return runs(kUntil21) ? member_name_target(kFrameMember(frame)) : kResolvedTarget(kClassOrMethod(frame)).method();
}

/// Returns the index after the last frame that it has filled.
Int fetch(JavaThread& thread, Object* /*walker*/, Long mode, Long anchor, Int count, Int index, Object* frames) {
  for (Walk& rest = *reinterpret_cast<Walk*>(anchor); count > 0 && !rest.empty();
       --count, ++index, rest = rest.subspan(1))
    fill_frame(thread, references_in(frames)[index], rest.front(), mode);
  return index;
}

/// Of a continuation that is not running, or else of the caller.
std::vector<PackedLocation> frames_to_walk(JavaThread& thread, Long mode, Object* continuation) {
  if ((mode & kLiveFrames) != 0)
    throw_new(thread, Exception::unsupported_operation, "CoJVM does not support LiveStackFrame");
  const bool shows_hidden = (mode & (kShowHidden | kCallerClass)) == kShowHidden;
  if (continuation == nullptr) {
    const Class& outer = *kStackWalker;
    const Class& inner = *kAbstractWalker;
    const auto is_preamble = [&](const Method& method) {
      return method.owner == &outer || method.owner->is_subtype_of(inner);
    };
    return capture(thread, SIZE_MAX, shows_hidden, is_preamble).locations;
  }
  std::vector<PackedLocation> locations;
  walk_frozen(kFrozenFrames(continuation), [&](const Method& method, std::uint32_t bci) {
    if (shows_hidden || !method.is_hidden_frame) locations.push_back(PackedLocation::of(method, bci));
    return true;
  });
  return locations;
}

/// In Java 25, `size` counts the buffer's places before `index` too.
template <typename Mode>
Object* walk(JavaThread& thread, Object* walker, Mode mode, Int skipped, Object* /*scope*/, Object* continuation,
             Int size, Int index, Object* frames) {
  const std::vector<PackedLocation> locations = frames_to_walk(thread, mode, continuation);
  Walk rest = Walk(locations).subspan(std::min<std::size_t>(skipped, locations.size()));
  const auto anchor = reinterpret_cast<Long>(&rest);
  const Int end = fetch(thread, walker, mode, anchor, runs(kSince25) ? size - index : size, index, frames);
  return kDoStackWalk(thread, walker, anchor, skipped, runs(kSince25) ? end - index : size, index, end).object();
}

Object* walk_17(JavaThread& thread, Object* walker, Long mode, Int skipped, Int count, Int index, Object* frames) {
  return walk(thread, walker, mode, skipped, nullptr, nullptr, count, index, frames);
}

Int fetch_25(JavaThread& thread, Object* walker, Int mode, Long anchor, Int /*last_count*/, Int size, Int index,
             Object* frames) {
  return fetch(thread, walker, mode, anchor, size - index, index, frames) - index;
}

void expand(JavaThread& thread, Object* frame) {
  const Method& method = method_of(frame);
  kFrameName(frame) = intern(thread, method.name);
  if (kFrameType(frame) == nullptr) kFrameType(frame) = new_string(thread, method.descriptor);
}

void init_from_frame(JavaThread& thread, Object* element, Object* frame) {
  init_element(thread, element, method_of(frame), kFrameBci(frame));
}

const Builtins kBuiltins[] = {
    {"java/lang/StackStreamFactory", {{"checkStackWalkModes()Z", local<[] { return true; }>}}},
    {"java/lang/StackTraceElement",
     {{"initStackTraceElement(Ljava/lang/StackTraceElement;Ljava/lang/StackFrameInfo;)V", local<init_from_frame>}}},
    {kAbstractWalker.name(), kOnly17, {{"callStackWalk(JIII[Ljava/lang/Object;)Ljava/lang/Object;", local<walk_17>}}},
    {kAbstractWalker.name(), kUntil21, {{"fetchStackFrames(JJII[Ljava/lang/Object;)I", local<fetch>}}},
    {kAbstractWalker.name(),
     kOnly21,
     {{"callStackWalk(JILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)Ljava/"
       "lang/Object;",
       local<walk<Long>>}}},
    {kAbstractWalker.name(),
     kSince25,
     {{"callStackWalk(IILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)Ljava/"
       "lang/Object;",
       local<walk<Int>>},
      {"fetchStackFrames(IJIII[Ljava/lang/Object;)I", local<fetch_25>}}},
    {kFrameInfo.name(), kSince25, {{"expandStackFrameInfo()V", local<expand>}}},
};

}  // namespace
}  // namespace cojvm::vm::jdk

#pragma once

// Operations that stay calls, and so stay recognisable, until the optimiser is done with them.

namespace cojvm::jit {

/// `ptr (i32 length, i64 bytes, ptr class, ...)`: a zeroed object, or null with an exception pending.
inline constexpr const char* kAllocate = "cojvm.allocate";
/// `i1 (ptr object, ptr class, i1 if_null)`.
inline constexpr const char* kIsInstance = "cojvm.is_instance";
/// `i1 (ptr array, ptr element, i32 id_of_object_arrays)`: whether aastore may store it.
inline constexpr const char* kCanStore = "cojvm.can_store";
/// `ptr (i32 class_id, ptr resolved)`: the Method that a virtual call runs, or null if the call must fail.
inline constexpr const char* kSelectMethod = "cojvm.select_method";
/// `void (ptr thread, ptr site)`: a safepoint.
inline constexpr const char* kPoll = "cojvm.poll";
/// `void (ptr thread, ptr object, ptr site)`: enters the object's monitor.
inline constexpr const char* kLock = "cojvm.lock";
/// `i1 (ptr thread, ptr object)`: leaves it, unless the thread is not the owner.
inline constexpr const char* kUnlock = "cojvm.unlock";
/// `i64 (ptr thread, ptr exit_point, ...)`: hands the activations to the interpreter, and gives their result.
inline constexpr const char* kColdExit = "cojvm.cold_exit";
/// The attribute of a function with exits for yields.
inline constexpr const char* kMayYield = "cojvm.may_yield";
inline constexpr unsigned kMaxStackObjectBytes = 1024;
/// `ptr (ptr class, i32 length)`: makes, on the way to a cold exit, an object whose allocation was removed.
inline constexpr const char* kRebuild = "cojvm.rebuild";
/// `void (ptr object, i32 times)`: enters the monitor of a rebuilt object.
inline constexpr const char* kRelock = "cojvm.relock";
/// Begins the name of a call of one of vm::Library::math_functions, which LLVM would rewrite if it knew the name.
inline constexpr const char* kMathPrefix = "cojvm.math.";

}  // namespace cojvm::jit

#pragma once

// What compiled code calls. A function that takes a site shows it on the thread's stack while it runs.

#include "jit/cpu/code.hpp"
#include "monitors/monitors.hpp"

namespace cojvm::jit::runtime {

using vm::Class;
using vm::CodeSite;
using vm::JavaThread;
using vm::Method;
using vm::Object;

/// Remembers an answer for each class id. An entry is the answer, and then the part of the id that its place does not
/// tell; it is written at once, so threads may race.
struct ClassCache {
  static constexpr unsigned kPlaceBits = 8;
  static constexpr unsigned kTagBits = 16;
  static_assert(kMaxClassIds == 1U << (kPlaceBits + kTagBits));

  /// The cache for questions about one class or method.
  static ClassCache& of(const Class& subject);
  static ClassCache& of(const Method& subject);
  ClassCache() { clear(); }
  void clear();
  std::uint64_t remember(ClassId id, std::uint64_t answer);

  std::array<std::atomic<std::uint64_t>, 1U << kPlaceBits> entries;
};

/// By an array's class id: the first class that `can_store` has allowed in it, or no class. It is accessed atomically,
/// but is plain so that no constructor touches all of it.
extern std::array<ClassId, kMaxClassIds> storable_classes;

/// Takes dead classes out of both.
void forget_cached_classes(const vm::Deaths& deaths);

std::uint64_t cache_subtype(ClassCache* cache, ClassId id, const Class* wanted) noexcept;
std::uint64_t cache_selection(ClassCache* cache, ClassId id, Method* resolved) noexcept;
std::int32_t can_store(const Object* array, const Object* element) noexcept;
Object* mirror_of(const Object* object) noexcept;

/// These leave an exception pending if they fail. The first two must be called at safepoints.
Object* allocate(JavaThread& thread, Class* klass, std::int32_t length) noexcept;
Object* allocate_nested(JavaThread& thread, Class* klass, const std::int32_t* lengths, std::int32_t count) noexcept;
void initialize(JavaThread& thread, const CodeSite* site, Class* klass) noexcept;
void overflow_stack(JavaThread& thread, const CodeSite* site) noexcept;
void run_region(JavaThread& thread, const CodeSite* site, vm::Value* locals) noexcept;

/// False if the copy needs more than moving bytes, or must fail.
std::int32_t try_copy_array(Object* source, std::int32_t source_index, Object* target, std::int32_t target_index,
                            std::int32_t count) noexcept;
/// As memmove, but quicker for a few.
void move_bytes(std::byte* to, const std::byte* from, std::size_t bytes) noexcept;
std::int32_t splits_slot(const Object* base, std::int64_t offset, std::int64_t bytes) noexcept;

/// Whether newer code has replaced it.
std::int32_t report_heat(JavaThread& thread, Code* code) noexcept;
/// Whether a thread that wants to move should leave its code for that.
std::int32_t leaves_to_move(JavaThread& thread) noexcept;
/// False if the thread is not the owner.
std::int32_t try_unlock(JavaThread& thread, Object* object) noexcept;
void begin_access(JavaThread& thread, const CodeSite* site, const void* address, std::int32_t is_write) noexcept;
/// For an access that has ended, and found that its block needs attention.
void end_access(JavaThread& thread, const void* entry) noexcept;

Object* rebuild(Class* klass, std::int32_t length) noexcept;
void relock(Object* rebuilt, std::int32_t times) noexcept;
/// Takes the values of the slots that are not constants.
vm::Value cold_exit(JavaThread* thread, ExitPoint* exit, ...) noexcept;

/// What lies below the frame of code that has called `cold_exit_in_place`.
struct PushedRegisters {
  std::array<std::uint64_t, 16> integers;
  std::array<std::uint64_t, 16> reals;
  std::uint64_t alignment;
  std::uint64_t return_address;
};
/// For an exit whose slots are in place. It takes the ExitPoint in rax, and leaves the result there.
void cold_exit_in_place() noexcept;

}  // namespace cojvm::jit::runtime

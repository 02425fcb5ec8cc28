#pragma once

// What the compiler keeps about methods and their code. Code that has been replaced may still be running, and is
// freed only when something that it has built in dies.

#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "jit/effort.hpp"
#include "jit/machine_code.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/compiler.hpp"

namespace cojvm::jit {

/// The assumption that did not hold.
enum class ExitReason : std::uint8_t {
  unlinked,
  untaken_branch,
  failed_check,
  unexpected_class,
  hoisted_check,
  exception,  ///< It has a handler, and the method's handlers were left out.
  changed_target,
  // These do not call for new code:
  error,          ///< The interpreter is to throw something rare.
  superseded,     ///< Quick code is in a loop, and there is better code by now.
  moving,         ///< The thread is to go on on another node.
  yielding,       ///< A continuation is leaving the stack.
  region_failed,  ///< The exception of a @Parallel loop, which comes with a bci of its own.
};

/// The assumptions that have failed, and that later code does not make again.
class FailedAssumptions {
 public:
  void add(const vm::Method& method, std::uint32_t bci, ExitReason reason) {
    const std::lock_guard lock(mutex_);
    failed_.emplace(&method, reason == ExitReason::exception ? 0 : bci, reason);
  }
  bool contains(const vm::Method& method, std::uint32_t bci, ExitReason reason) const {
    const std::lock_guard lock(mutex_);
    return failed_.contains({&method, reason == ExitReason::exception ? 0 : bci, reason});
  }
  std::vector<std::pair<std::uint32_t, ExitReason>> of(const vm::Method& method) const {
    const std::lock_guard lock(mutex_);
    std::vector<std::pair<std::uint32_t, ExitReason>> found;
    for (auto entry = failed_.lower_bound({&method, 0, {}}); entry != failed_.end() && std::get<0>(*entry) == &method;
         ++entry)
      found.emplace_back(std::get<1>(*entry), std::get<2>(*entry));
    return found;
  }
  void forget(const vm::Deaths& deaths) {
    const std::lock_guard lock(mutex_);
    std::erase_if(failed_, [&](const auto& entry) { return deaths.include(*std::get<0>(entry)->owner); });
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::tuple<const vm::Method*, std::uint32_t, ExitReason>> failed_;
};

struct Code;

/// A way into a method: its start, or a loop header.
struct Unit {
  vm::Method* method = nullptr;
  std::optional<std::uint32_t> loop_header;
  std::atomic<Code*> code{nullptr};
  unsigned versions = 0;
  /// Of the newest code that this node has had or tried to get; see sharing/ledger.hpp.
  std::uint32_t edition = 0;
  std::uint64_t heat = 0;
  bool wants_full_effort = false;
  bool is_queued = false;
  bool is_refused = false;

  /// What versions so far have built in for a field that is seldom set. The addresses are only compared.
  struct Guess {
    std::uint64_t value = 0;
    unsigned values_tried = 0;
  };
  std::map<std::uint64_t, Guess> guesses;  ///< By the field's holder.

  /// Quick code saves far more for the time that it takes.
  auto urgency() const { return std::pair(!wants_full_effort, heat); }
  std::string name() const { return method->qualified_name() + (loop_header ? fmt::format(" @{}", *loop_header) : ""); }
};

struct MethodState {
  Unit whole;
  std::map<std::uint32_t, Unit> loops;
  std::optional<std::int32_t> calls_at_last_loop;  ///< `calls_until_hot` when a loop was last reported.
  /// Of the latest code for the whole method, with all that it inlined.
  std::atomic<std::size_t> translated_bytes{0};
};

/// How to rebuild the interpreter's frames at a cold exit.
struct ExitPoint {
  struct Frame {
    vm::Method* method;
    std::uint32_t bci;
    std::uint32_t stack_depth;
  };
  /// A slot's value is a constant, or the exit call's next argument, or lies where the code had it.
  enum class Source : std::uint8_t { constant, word, long_word, real, in_place };
  struct Slot {
    Source source;
    /// The constant, or the place's offset from the runtime::PushedRegisters.
    std::uint64_t bits = 0;
  };

  Code* code;
  ExitReason reason;
  std::vector<Frame> frames;  ///< Outermost first. Each has a slot for its monitor, then its locals and its stack.
  std::vector<Slot> slots;
  std::atomic<bool> was_taken{false};
};

class CodeObserver {
 public:
  virtual ~CodeObserver() = default;
  virtual void exit_taken(vm::JavaThread& thread, ExitPoint& exit) = 0;
  /// Quick code has counted `until_hot` below zero: reset it. Returns whether newer code has replaced it.
  virtual bool quick_code_is_hot(vm::JavaThread& thread, Code& code) = 0;
};

/// One compilation of a unit, and the data that its machine code points to.
struct Code {
  Unit& unit;
  CodeObserver& observer;
  Effort effort;
  /// Whether it is quick code that may be worth the full effort.
  bool counts_heat = false;
  /// Counted down, racily, at its entry and its loop headers.
  std::int32_t until_hot = 0;
  MachineCode machine_code;
  std::span<std::byte> instructions;
  std::deque<vm::CodeSite> sites;
  std::deque<vm::Safepoint> safepoints;
  std::deque<ExitPoint> exits;
  /// The objects that it has built in, and the mirrors of its classes. They are roots only while it is on a stack.
  std::vector<vm::Object*> constants;

  /// Its own and those that it has inlined.
  std::set<vm::Method*> methods;
  std::size_t translated_bytes = 0;
  std::atomic<std::uint32_t> exits_taken{0};
  /// These will return into the code, though it has no Frame any more.
  std::atomic<std::uint32_t> exits_under_way{0};

  void build_in(vm::Object* object) {
    if (std::ranges::find(constants, object) == constants.end()) constants.push_back(object);
  }
  /// Covers all that the class has linked to.
  void build_in(const vm::Class& klass) {
    if (!klass.is_permanent) build_in(klass.mirror);
  }
};

}  // namespace cojvm::jit

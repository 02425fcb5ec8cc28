#include "vm/diagnosis/profile.hpp"

#include <cstring>
#include <fstream>

#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/stack_walk.hpp"

namespace cojvm::vm {
namespace {

/// The processor time that one sample stands for, and the time between two looks at the threads.
constexpr std::chrono::nanoseconds kPeriod = std::chrono::milliseconds(10);
constexpr std::size_t kMostActivations = 1000;

struct Samples {
  std::mutex mutex;
  std::map<std::string, std::int64_t> by_stack;
};
Samples& samples = *new Samples;

/// Empty for a thread without Java frames.
std::string collapsed_stack(const JavaThread& target) {
  std::vector<const Method*> methods;
  walk_stack(target, [&](const Method& method, std::uint32_t) {
    if (!method.is_hidden_frame) methods.push_back(&method);
    return methods.size() < kMostActivations;
  });
  if (methods.empty()) return {};
  std::string stack = the_vm.is_distributed ? fmt::format("node {};", raw(the_vm.node->self())) : "";
  for (; !methods.empty(); methods.pop_back())
    stack += fmt::format("{}.{};", methods.back()->owner->java_name(), methods.back()->name);
  stack.pop_back();
  return stack;
}

/// By thread: how much of its processor time has been sampled.
using Accounts = std::map<ThreadId, std::int64_t>;

// The time of a thread that is found waiting is left for when it is next found at work.
Accounts sample_stopped_threads(Accounts earlier) {
  Accounts accounts;
  std::vector<const JavaThread*> targets;  // None can end now, and a walk may fault, which it must not under the lock.
  for_each_thread([&](JavaThread& target) {
    if (target.top_frame != nullptr) targets.push_back(&target);
  });
  for (const JavaThread* target : targets) {
    std::int64_t& sampled = accounts[target->id] = earlier[target->id];
    const std::int64_t due = (base::read_clock(target->cpu_clock) - sampled) / kPeriod.count();
    const std::string stack = due > 0 && target->status == ThreadStatus::runnable ? collapsed_stack(*target) : "";
    if (stack.empty()) continue;
    sampled += due * kPeriod.count();
    const std::lock_guard lock(samples.mutex);
    samples.by_stack[stack] += due;
  }
  return accounts;
}

std::string lines_of_node(JavaThread& /*thread*/) {
  const std::lock_guard lock(samples.mutex);
  std::string lines;
  for (const auto& [stack, count] : samples.by_stack) lines += fmt::format("{} {}\n", stack, count);
  return lines;
}

}  // namespace

void start_profile() {
  start_vm_thread("profiler", [](JavaThread& thread) {
    for (Accounts accounts;;) {
      thread.sleep(std::chrono::steady_clock::now() + kPeriod);
      the_vm.threads->with_others_stopped(thread, [&] { accounts = sample_stopped_threads(std::move(accounts)); });
    }
  });
}

void write_profile(JavaThread& thread) {
  const std::string& path = the_vm.options->profile_file;
  std::ofstream file(path);
  file << sum_over_nodes<&lines_of_node>(thread);
  if (!file.flush()) fmt::print(stderr, "cojvm: cannot write the profile to {}: {}\n", path, std::strerror(errno));
}

}  // namespace cojvm::vm

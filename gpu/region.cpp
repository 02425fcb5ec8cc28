#include "gpu/region.hpp"

#include <nlohmann/json.hpp>

#include "gpu/conflict_check.hpp"
#include "gpu/device/node_device.hpp"
#include "gpu/independence.hpp"
#include "gpu/shares.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

using base::ParallelMode;
using vm::the_vm;

/// A smaller stream would not pay for its kernel before long.
constexpr double kLeastOperationsOfStream = 3e7;
/// For each iteration, the host works out a ticket.
constexpr double kLeastOperationsPerTicket = 100;
constexpr double kMostTimeOfQueuedLoop = 30e3;  // In nanoseconds.
constexpr std::string_view kTooLittleWork = "it is too little work";

void throw_own(vm::JavaThread& thread, const OwnException& own, std::int32_t first, std::int32_t second) {
  vm::initialize(thread, *own.maker->owner);
  if (own.maker->is_static()) {
    vm::invoke(thread, *own.maker, vm::pack_arguments(first, second).data());
    COJVM_CHECK(false, "{} accepts what a kernel did not", own.maker->qualified_name());
  }
  vm::Object* exception = vm::new_instance(thread, *own.maker->owner);
  const std::array arguments{vm::Value::of(exception),
                             own.constant != nullptr ? vm::Value::of(own.constant) : vm::Value::of(first)};
  vm::invoke(thread, *own.maker, arguments.data());
  vm::throw_object(thread, exception);
}

/// An estimate, which knows nothing of the objects' sizes.
std::size_t bytes_to_move(const Job& job) {
  constexpr std::size_t kBytesPerIteration = 16;
  std::size_t bytes = job.starts.size() * job.extents[0] * job.inner_iterations() * kBytesPerIteration;
  for (const Window& window : job.windows) {
    bytes += window.run_for(0, job.extents[0]).size() * (window.kind.is_written && window.kind.is_read ? 2 : 1);
  }
  return bytes;
}

bool sums_reals_in_bins(const KernelCode& code) { return std::ranges::any_of(code.bins, &Bins::is_real); }

std::string_view reason_for(Fallback fallback) {
  constexpr std::array kReasons{"", "a node has no GPU", "its data does not fit the GPU",
                                "the GPU failed or ran out of memory"};
  return kReasons[raw(fallback)];
}

/// On the first node, since threads on several may enter the loop.
void say_once(vm::JavaThread& /*thread*/, const std::string& name, const std::string& text) {
  static std::mutex mutex;
  static auto& said = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (said.insert(name).second) fmt::print(stderr, "cojvm: {}\n", text);
}

}  // namespace

std::uint32_t Region::run(vm::JavaThread& thread, vm::Value* locals) try {
  Attempt attempt{Result::in_order, nest_.problem};
  if (the_vm.options->parallel == ParallelMode::off) {
    attempt = {Result::not_worth_it, "--parallel=off"};
  } else if (nest_.problem.empty()) {
    attempt = run_kernel(thread, locals);
  }
  if (attempt.result == Result::no_kernel && the_vm.options->parallel != ParallelMode::check)
    attempt = run_plainly(thread, locals, attempt.reason);
  if (attempt.result == Result::done) return attempt.bci.value_or(nest_.loop.header);

  note(Backend::sequential, 1, attempt.reason);
  if (attempt.result == Result::no_kernel) say(thread, "cannot be checked, since " + attempt.reason);
  if (attempt.result == Result::in_order) say(thread, "runs in order, since " + attempt.reason);
  return nest_.loop.header;
} catch (const vm::Thrown&) {
  return nest_.loop.header;
}

bool Region::offer(vm::JavaThread& thread, vm::Value* locals) try {
  const bool is_off = the_vm.options->parallel == ParallelMode::off || the_vm.options->parallel == ParallelMode::check;
  const Attempt attempt = is_off ? Attempt{Result::not_worth_it, "kernels are off"} : run_kernel(thread, locals);
  if (attempt.result == Result::done) return true;
  note(Backend::sequential, 1, attempt.reason);
  if (nest_.kind == Nest::Kind::blocks && attempt.result != Result::not_worth_it)
    say(thread, "runs one thread at a time, since " + attempt.reason);
  return false;
} catch (const vm::Thrown&) {
  return true;
}

void Region::say(vm::JavaThread& thread, std::string_view text) {
  if (has_said_.exchange(true)) return;
  const std::string_view what = nest_.kind == Nest::Kind::blocks ? "block kernel" : "@Parallel loop";
  vm::on_first_node<&say_once>(thread, nest_.name(), fmt::format("the {} at {} {}", what, nest_.name(), text));
}

std::optional<Region::Attempt> Region::measure(Launch& launch) {
  const char* obstacle = launch.measure();
  if (obstacle == nullptr) return std::nullopt;
  return Attempt{obstacle == kNoIterations ? Result::not_worth_it : Result::in_order, obstacle};
}

Region::Attempt Region::run_kernel(vm::JavaThread& thread, vm::Value* locals) {
  const ParallelMode mode = the_vm.options->parallel;
  std::optional<Launch> launch;
  Variants::Variant* variant = kernels_.prepare(thread, locals, launch);
  if (variant == nullptr) return {Result::no_kernel, kernels_.refusal()};
  const Kernel& kernel = *variant->kernel;
  if (const std::optional<Attempt> obstacle = measure(*launch)) return *obstacle;
  if (is_too_small(*launch, variant->code)) return {Result::not_worth_it, std::string(kTooLittleWork)};
  if (const std::optional<std::string> obstacle = launch->find_obstacle()) return {Result::in_order, *obstacle};
  if (nest_.kind == Nest::Kind::stream && !proves_independence(*launch))
    return {Result::in_order, "its elements cannot be proved independent"};
  if (const std::optional<std::string> dependence =
          mode != ParallelMode::check ? launch->find_dependence() : std::nullopt)
    return {Result::in_order, *dependence};
  if (!launch->can_repeat())
    return {Result::no_kernel, !kernel.reason_for_departures.empty()
                                   ? kernel.reason_for_departures
                                   : "it writes an array that it reads under another name"};

  if (kernel.tickets) launch->begin_counting();
  std::optional<Outcome> outcome = execute(thread, *launch, variant->code);
  if (!outcome) return {Result::not_worth_it, std::string(kTooLittleWork)};
  if (kernel.tickets) {
    if (outcome->failure_site != 0) return {Result::not_worth_it, "an iteration throws"};
    launch->issue_tickets();
    outcome = execute(thread, *launch, variant->code);
  }

  const FailureSite* failure =
      outcome->failure_site != 0 ? &kernel.failure_sites.at(outcome->failure_site - 1) : nullptr;
  const Departure* departure = failure != nullptr ? std::get_if<Departure>(&failure->failure) : nullptr;
  const bool repeats_loop = departure != nullptr && departure->repeats_loop;
  kernels_.note_launch(*variant, repeats_loop);
  if (repeats_loop) return {Result::no_kernel, kernel.reason_for_departures};
  if (failure != nullptr && kernel.repeats_after_failure) return {Result::not_worth_it, "an iteration may throw"};
  if (departure != nullptr) {
    // The interpreter makes that iteration again, and throws.
    launch->advance(std::bit_cast<std::uint64_t>(outcome->failure_operands), locals);
    return {Result::done};
  }
  launch->finish(*outcome, locals);
  launch->advance(launch->iterations(), locals);
  return {Result::done, {}, failure != nullptr ? std::optional(throw_failure(thread, kernel, *outcome)) : std::nullopt};
}

std::optional<Outcome> Region::execute(vm::JavaThread& thread, const Launch& launch, const KernelCode& code) {
  if (the_vm.options->parallel == ParallelMode::check) return check(thread, launch, code);
  Choice choice = choose(thread, launch, code);
  if (choice.is_in_order) return std::nullopt;
  choice.job.is_split &= !code.traits.is_indivisible;
  const unsigned nodes = nodes_for(code, choice.job);
  const Stopwatch watch;
  Outcome outcome = run_job(thread, code, choice.job);
  // A launch that has to be made up for in another way does not count as one.
  const Kernel& kernel = launch.kernel();
  const Departure* departure = outcome.failure_site != 0
                                   ? std::get_if<Departure>(&kernel.failure_sites.at(outcome.failure_site - 1).failure)
                                   : nullptr;
  if (departure == nullptr || !departure->repeats_loop)
    record(choice, outcome, nodes, static_cast<double>(watch.elapsed()));
  return outcome;
}

Outcome Region::check(vm::JavaThread& thread, const Launch& launch, const KernelCode& code) {
  Job job = launch.job();
  job.is_serial = true;
  job.strands = {.depth_bits = static_cast<std::uint8_t>(std::bit_width(kMaxIterations / job.inner_iterations()) - 1)};
  const ConflictCheck check(nest_, launch);
  Outcome outcome = run_job(thread, code, job);
  note(Backend::sequential, 1, check.conflict().value_or(has_said_ ? "" : "--parallel=check found no conflict"));
  if (check.conflict()) say(thread, "has a conflict: " + *check.conflict());
  return outcome;
}

Region::Attempt Region::run_plainly(vm::JavaThread& thread, vm::Value* locals, const std::string& refusal) try {
  if (PlainLoop::is_under_way()) return {Result::not_worth_it, "it is inside a loop that has all the cores"};
  for (bool has_begun = false;; has_begun = true) {
    std::optional<Launch> survey;
    if (surveys_.prepare(thread, locals, survey) == nullptr) return {Result::in_order, surveys_.refusal()};
    if (const std::optional<Attempt> obstacle = measure(*survey)) return *obstacle;
    if (the_vm.options->parallel == ParallelMode::automatic && plain_.is_too_small(*survey))
      return {Result::not_worth_it, std::string(kTooLittleWork)};
    if (const std::optional<std::string> obstacle = survey->find_obstacle()) return {Result::in_order, *obstacle};
    if (const std::optional<std::string> dependence = survey->find_dependence()) return {Result::in_order, *dependence};
    const std::vector<vm::Class*>& uninitialized = survey->kernel().uninitialized;
    if (uninitialized.empty()) {
      note(Backend::host, plain_.run(*survey, survey->iterations(), locals), refusal);
      ++plain_launches_;
      return {Result::done};
    }
    if (has_begun)
      return {Result::in_order, fmt::format("it may be the first to initialise {}: use that class once before the loop",
                                            uninitialized[0]->java_name())};
    // The first iteration is likely to initialise them, and then the rest may even be a kernel.
    plain_.run(*survey, 1, locals);
    if (Attempt again = run_kernel(thread, locals); again.result != Result::no_kernel) return again;
  }
} catch (const jit::Refusal& obstacle) {
  return {Result::in_order, obstacle.reason};
}

// A tiny loop may still follow its data to a device, if that cannot change a bit of its results.
bool Region::is_too_small(const Launch& launch, const KernelCode& code) {
  const bool is_automatic = the_vm.options->parallel == ParallelMode::automatic;
  if (nest_.kind == Nest::Kind::stream)
    return launch.operations() < (is_automatic ? kLeastOperationsOfStream : CostModel::kLeastOperations);
  if (!is_automatic || nest_.kind == Nest::Kind::blocks) return false;
  if (launch.kernel().tickets &&
      launch.operations() < kLeastOperationsPerTicket * static_cast<double>(launch.iterations()))
    return true;
  if (launch.operations() >= CostModel::kLeastOperations) return false;
  if (node_devices().empty() || code.traits.rounds_freely || code.has_ordered_reduction() || sums_reals_in_bins(code))
    return true;
  const std::lock_guard lock(mutex_);
  return !cost_model_.may_follow_data();
}

void Region::record(const Choice& choice, const Outcome& outcome, unsigned nodes, double time) {
  note(outcome.backend, nodes, outcome.fallback != Fallback::none ? reason_for(outcome.fallback) : choice.reason);
  const std::lock_guard lock(mutex_);
  measured_ += outcome.measured;
  last_bytes_ = outcome.measured.bytes_to_device + outcome.measured.bytes_from_device;
  if (outcome.measured.queued == 0) last_kernel_ns_ = outcome.measured.kernel_ns;
  if (the_vm.options->parallel != ParallelMode::automatic) return;
  const double operations = choice.job.total_operations();
  time = std::max(time - static_cast<double>(outcome.measured.compile_ns) / nodes, 1.0);
  if (!choice.job.wants_device) return cost_model_.record_on_cores(operations, time, nodes);
  // Such a loop may have waited for all those before it in the queue.
  if (outcome.measured.queued != 0 && nodes == 1 && last_bytes_ == 0) time = std::min(time, kMostTimeOfQueuedLoop);
  if (choice.follows_data) return cost_model_.record_on_device(operations, time, bytes_to_move(choice.job));
  // What the host takes back later is a cost of the device too.
  cost_model_.record_on_device(operations, time + static_cast<double>(take_time_of_returns()), std::nullopt);
}

Region::Choice Region::choose(vm::JavaThread& thread, const Launch& launch, const KernelCode& code) {
  const ParallelMode mode = the_vm.options->parallel;
  Choice choice{launch.job()};
  Job& job = choice.job;
  const bool may_use_gpu =
      mode == ParallelMode::cuda || (mode == ParallelMode::automatic && may_cluster_have_gpu(thread));
  // The cores then round as a GPU does, so that it makes no difference which of them runs the kernel.
  if (may_use_gpu && code.traits.rounds_freely) job.math = MathSource::gpu;

  if (mode == ParallelMode::host) {
    choice.reason = "--parallel=host";
  } else if (mode == ParallelMode::cuda) {
    const DeviceSurvey& devices = survey_devices(thread);
    if (!devices.node) base::fatal("--parallel=cuda needs a GPU, but {}", devices.problem);
    launch.describe_memory(job);
  } else {
    choice.reason = may_use_gpu ? plan_for_device(thread, launch, code, choice) : "there is no GPU";
    job.wants_device = choice.reason.empty();
  }
  if (mode != ParallelMode::automatic || job.wants_device) {
    job.is_split = is_worth_splitting(job);
    return choice;
  }

  // In order, such a loop would give other bits. Only its size may decide that, and not what has happened before.
  const bool must_be_kernel = job.math == MathSource::gpu || code.has_ordered_reduction() || sums_reals_in_bins(code) ||
                              nest_.kind != Nest::Kind::marked || launch.kernel().tickets;
  const std::lock_guard lock(mutex_);
  choice.is_in_order = !must_be_kernel && !cost_model_.is_worth_a_kernel(job.total_operations());
  if (choice.is_in_order) cost_model_.record_in_order(job.total_operations());
  job.is_split = cost_model_.is_worth_all_nodes(job.total_operations());
  return choice;
}

std::string_view Region::plan_for_device(vm::JavaThread& thread, const Launch& launch, const KernelCode& code,
                                         Choice& choice) {
  if (code.traits.sums_reals_in_place) return "a GPU would add its reals in no fixed order";
  if (are_devices_surveyed() && !survey_devices(thread).node) return survey_devices(thread).problem;
  Job& job = choice.job;
  const CostModel::Work work{job.total_operations(),
                             static_cast<double>(code.is_block_kernel() ? volume_of(job.blocks) * volume_of(code.block)
                                                                        : job.extents[0] * job.inner_iterations())};
  std::unique_lock lock(mutex_);
  const bool may_gain = cost_model_.gain_of_device(work, 0) > 0;
  const bool may_follow = cost_model_.may_follow_data();
  lock.unlock();
  if (!may_gain && !may_follow) return "the cores are faster";

  launch.describe_memory(job);
  lock.lock();
  const double gain = may_gain ? cost_model_.gain_of_device(work, bytes_to_move(job)) : 0;
  lock.unlock();
  if (gain > 0) {
    if (!are_devices_surveyed() && !CostModel::is_worth_starting_device(gain))
      return "it is too little work to start a GPU for";
    return survey_devices(thread).problem;
  }
  if (may_follow && is_data_on_devices(thread, code, job)) {
    lock.lock();
    choice.follows_data = cost_model_.is_worth_following_data();
    if (choice.follows_data) return {};
  } else if (may_follow) {
    lock.lock();
    cost_model_.note_data_on_host();
  }
  return may_gain ? "copying would cost more than a GPU gains" : "the cores are faster";
}

std::uint32_t Region::throw_failure(vm::JavaThread& thread, const Kernel& kernel, const Outcome& outcome) const {
  auto [failure, site] = kernel.failure_sites.at(outcome.failure_site - 1);
  // The site's outermost method is the one on top of the stack.
  vm::Frame* own_frame = std::exchange(thread.top_frame, thread.top_frame->caller);
  const auto [first, second] = outcome.failure_operands;
  if (const auto* check = std::get_if<jit::Failure>(&failure)) {
    jit::raise_failure(thread, site, *check, first, second);
  } else {
    const jit::ScopedSite scope(thread, site);
    vm::guarded([&] { throw_own(thread, std::get<OwnException>(failure), first, second); });
  }
  thread.top_frame = own_frame;
  while (site->inlined_at != nullptr) site = site->inlined_at;
  return site->bci;
}

void Region::note(Backend backend, unsigned nodes, std::string_view reason) {
  const std::lock_guard lock(mutex_);
  ++entries_;
  if (backend != Backend::sequential) ++launches_;
  most_nodes_ = std::max(most_nodes_, nodes);
  if (backend > best_backend_ || (backend == best_backend_ && !reason.empty())) reason_ = reason;
  best_backend_ = std::max(best_backend_, backend);
}

nlohmann::json Region::statistics() {
  static constexpr std::array kNames{"sequential", "host", "simulated", "cuda"};
  const std::lock_guard lock(mutex_);
  const std::string_view reason = entries_ != 0            ? std::string_view(reason_)
                                  : !nest_.problem.empty() ? std::string_view(nest_.problem)
                                                           : "it was not entered";
  return {{"name", nest_.name()},
          {"backend", kNames[raw(best_backend_)]},
          {"nodes", most_nodes_},
          {"reason", reason},
          {"marks", nest_.marked_lines},
          {"entries", entries_},
          {"launches", launches_},
          {"plain_launches", plain_launches_.load()},
          {"queued", measured_.queued},
          {"compile_us", (measured_.compile_ns + kernels_.compile_ns() + surveys_.compile_ns()) / 1000},
          {"copy_us", measured_.copy_ns / 1000},
          {"kernel_us", measured_.kernel_ns / 1000},
          {"last_kernel_us", last_kernel_ns_ / 1000},
          {"last_bytes", last_bytes_},
          {"bytes_to_device", measured_.bytes_to_device},
          {"bytes_from_device", measured_.bytes_from_device}};
}

}  // namespace cojvm::gpu

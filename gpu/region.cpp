#include "gpu/region.hpp"

#include <nlohmann/json.hpp>

#include "gpu/conflict_check.hpp"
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

std::string_view reason_for(Fallback fallback) {
  constexpr std::array kReasons{"", "a node has no GPU", "its data does not fit the GPU",
                                "an iteration makes more additions than a GPU can note",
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
  if (attempt.result == Result::no_kernel) {
    attempt = the_vm.options->parallel == ParallelMode::check ? check_plainly(thread, locals)
                                                              : run_plainly(thread, locals, attempt.reason);
  }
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
  if (chooser_.is_too_small(*launch, variant->code)) return {Result::not_worth_it, std::string(kTooLittleWork)};
  if (const std::optional<std::string> obstacle = launch->find_obstacle()) return {Result::in_order, *obstacle};
  if (nest_.kind == Nest::Kind::stream && !proves_independence(*launch))
    return {Result::in_order, "its elements cannot be proved independent"};
  if (const std::optional<std::string> dependence =
          mode != ParallelMode::check ? launch->find_dependence() : std::nullopt)
    return {Result::in_order, *dependence};
  if (launch->meets_hazard())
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
  Outcome outcome;
  std::string_view reason;
  unsigned nodes = 1;
  for (std::uint64_t first = 0; first < launch.iterations() && outcome.failure_site == 0;) {
    const Choice choice = chooser_.choose(thread, launch, code, first);
    if (choice.is_in_order) return std::nullopt;
    const Stopwatch watch;
    Outcome part = run_job(thread, code, choice.job);
    nodes = nodes_for(code, choice.job);
    if (part.failure_site == 0) chooser_.record(choice, part, nodes, static_cast<double>(watch.elapsed()));
    reason = choice.reason;
    if (first == 0) {
      outcome = std::move(part);
    } else {
      outcome.append(part, code);
    }
    first += choice.job.extents[0];
  }
  // A launch that has to be made up for in another way does not count as one.
  const Kernel& kernel = launch.kernel();
  const Departure* departure = outcome.failure_site != 0
                                   ? std::get_if<Departure>(&kernel.failure_sites.at(outcome.failure_site - 1).failure)
                                   : nullptr;
  if (departure == nullptr || !departure->repeats_loop) record(outcome, nodes, reason);
  return outcome;
}

Outcome Region::check(vm::JavaThread& thread, const Launch& launch, const KernelCode& code) {
  Job job = launch.job();
  job.is_serial = true;
  job.strands = {.depth_bits = static_cast<std::uint8_t>(std::bit_width(kMaxIterations / job.inner_iterations()) - 1)};
  const ConflictCheck check(nest_, launch);
  Outcome outcome = run_job(thread, code, job);
  report(thread, check.conflict());
  return outcome;
}

Region::Attempt Region::check_plainly(vm::JavaThread& thread, vm::Value* locals) try {
  if (has_said_) return {Result::not_worth_it};
  std::optional<Launch> survey;
  if (surveys_.prepare(thread, locals, survey) == nullptr) return {Result::no_kernel, surveys_.refusal()};
  if (const std::optional<Attempt> obstacle = measure(*survey)) return *obstacle;
  if (const std::optional<std::string> obstacle = survey->find_obstacle()) return {Result::in_order, *obstacle};
  ConflictCheck check(nest_, *survey);
  try {
    for (std::uint64_t iteration = 0; iteration < survey->iterations() && !check.conflict(); ++iteration) {
      check.begin_iteration(static_cast<std::int64_t>(iteration));
      plain_.run(*survey, 1, locals, true);
    }
  } catch (const vm::Thrown&) {
    report(thread, check.conflict());  // It may be the cause.
    throw;
  }
  report(thread, check.conflict());
  return {Result::done};  // After a conflict, the interpreter makes the remaining iterations.
} catch (const jit::Refusal& obstacle) {
  return {Result::no_kernel, obstacle.reason};
}

void Region::report(vm::JavaThread& thread, const std::optional<std::string>& conflict) {
  note(Backend::sequential, 1, conflict.value_or(has_said_ ? "" : "--parallel=check found no conflict"));
  if (conflict) say(thread, "has a conflict: " + *conflict);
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

void Region::record(const Outcome& outcome, unsigned nodes, std::string_view reason) {
  note(outcome.backend, nodes, outcome.fallback != Fallback::none ? reason_for(outcome.fallback) : reason);
  const std::lock_guard lock(mutex_);
  measured_ += outcome.measured;
  last_bytes_ = outcome.measured.bytes_to_device + outcome.measured.bytes_from_device;
  if (outcome.measured.queued == 0) last_kernel_ns_ = outcome.measured.kernel_ns;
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

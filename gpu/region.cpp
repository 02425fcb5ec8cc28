#include "gpu/region.hpp"

#include <bit>
#include <nlohmann/json.hpp>

#include "gpu/device/node_device.hpp"
#include "gpu/shares.hpp"
#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

using base::ParallelMode;
using vm::the_vm;

constexpr std::size_t kMaxVariants = 32;
constexpr std::uint64_t kPromptRetries = 4;
constexpr double kMostTimeOfQueuedLoop = 30e3;  // In nanoseconds.
constexpr std::string_view kTooLittleWork = "it is too little work";

KernelCode code_of(const Nest& nest, Kernel& kernel) {
  KernelCode code{.name = nest.name(),
                  .bitcode = std::move(kernel.bitcode),
                  .dimensions = kernel.dimensions,
                  .argument_count = static_cast<unsigned>(kernel.arguments.size()),
                  .traits = kernel.traits,
                  .paths = kernel.paths,
                  .owner = nest.method->owner->mirror};
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    if (kernel.arguments[i].type == vm::BasicType::reference) code.reference_arguments.push_back(i);
  }
  for (const Accumulator& accumulator : kernel.accumulators) code.reductions.push_back(accumulator.reduction);
  return code;
}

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

void attach(vm::JavaThread& thread, vm::Class* owner, vm::Object* mirror) {
  vm::attach_to_class(thread, *owner, mirror);
}

/// A kernel tells objects by their class ids, which must go on meaning the same.
void keep_known_classes(vm::JavaThread& thread, vm::Class& owner, const Kernel& kernel) try {
  for (const vm::Class* known : kernel.known_classes) {
    if (!known->is_permanent) vm::on_first_node<&attach>(thread, &owner, known->mirror);
  }
} catch (const vm::Thrown&) {
  vm::take_exception(thread);
  throw jit::Refusal{"the heap is full"};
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

std::string_view reason_for(Fallback fallback) {
  constexpr std::array kReasons{"", "a node has no GPU", "its data does not fit the GPU",
                                "the GPU failed or ran out of memory"};
  return kReasons[raw(fallback)];
}

}  // namespace

std::uint32_t Region::run(vm::JavaThread& thread, vm::Value* locals) {
  const auto in_order = [&](std::string_view reason) {
    note(Backend::sequential, 1, reason);
    return nest_.loop.header;
  };
  if (the_vm.options->parallel == ParallelMode::off) return in_order("--parallel=off");
  if (!nest_.problem.empty()) return in_order(nest_.problem);
  std::optional<Launch> launch;
  const Variant* variant = prepare(thread, locals, launch);
  if (variant == nullptr) return in_order({});
  if (const char* obstacle = launch->measure()) return in_order(obstacle);
  if (the_vm.options->parallel == ParallelMode::automatic && is_too_small(*launch, variant->code))
    return in_order(kTooLittleWork);
  if (const std::optional<std::string> obstacle = launch->find_obstacle()) return in_order(*obstacle);

  const Choice choice = choose(thread, *launch, variant->code);
  if (choice.is_in_order) return in_order(kTooLittleWork);
  const unsigned nodes = nodes_for(variant->code, choice.job);
  const Stopwatch watch;
  const Outcome outcome = run_job(thread, variant->code, choice.job);
  record(choice, outcome, nodes, static_cast<double>(watch.elapsed()));
  launch->finish(outcome, locals);
  return outcome.failure_site == 0 ? nest_.loop.header : throw_failure(thread, *variant->kernel, outcome);
}

// A tiny loop may still follow its data to a device, if that cannot change a bit of its results.
bool Region::is_too_small(const Launch& launch, const KernelCode& code) {
  if (launch.operations() >= CostModel::kLeastOperations) return false;
  if (node_devices().empty() || code.traits.rounds_freely || code.has_ordered_reduction()) return true;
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

const Region::Variant* Region::prepare(vm::JavaThread& thread, const vm::Value* locals, std::optional<Launch>& launch) {
  std::set<vm::Class*> classes;
  const auto suits = [&](const Variant& variant) {
    return launch.emplace(thread, *variant.kernel, locals).suits_kernel(classes);
  };
  std::unique_lock lock(mutex_);
  for (std::size_t i = variants_.size(); i-- > 0;) {
    const Variant& variant = variants_[i];
    lock.unlock();
    if (suits(variant)) return &variant;
    lock.lock();
    classes.insert(variant.kernel->known_classes.begin(), variant.kernel->known_classes.end());
  }
  // A refusal may pass, once a class is initialised or with other objects, so it is tested again at ever longer gaps.
  if (refusals_ != 0) ++refusals_;
  const bool tries = (refusals_ <= kPromptRetries || std::has_single_bit(refusals_)) && variants_.size() < kMaxVariants;
  lock.unlock();
  const Variant* variant = tries ? add_variant(thread, locals, classes) : nullptr;
  return variant != nullptr && suits(*variant) ? variant : nullptr;
}

const Region::Variant* Region::add_variant(vm::JavaThread& thread, const vm::Value* locals,
                                           std::set<vm::Class*> classes) {
  const Stopwatch watch;
  const vm::ClassPin until_kept;  // Another thread may drop the last object of a class that the kernel is built for.
  try {
    std::unique_ptr<Kernel> kernel = build_kernel(thread, nest_, locals, std::move(classes));
    keep_known_classes(thread, *nest_.method->owner, *kernel);
    KernelCode code = code_of(nest_, *kernel);
    const std::lock_guard lock(mutex_);
    measured_.compile_ns += watch.elapsed();
    refusals_ = 0;
    return &variants_.emplace_back(std::move(kernel), std::move(code));
  } catch (const jit::Refusal& refusal) {
    const std::lock_guard lock(mutex_);
    refusals_ = std::max<std::uint64_t>(refusals_, 1);
    if (best_backend_ != Backend::sequential || reason_ == refusal.reason) return nullptr;
    reason_ = refusal.reason;
    if (the_vm.options->print_kernels) fmt::print(stderr, "// No kernel for {}: {}\n", nest_.name(), reason_);
    return nullptr;
  }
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
  const bool must_be_kernel = job.math == MathSource::gpu || code.has_ordered_reduction();
  const std::lock_guard lock(mutex_);
  choice.is_in_order = !must_be_kernel && !cost_model_.is_worth_a_kernel(job.total_operations());
  if (choice.is_in_order) cost_model_.record_in_order(job.total_operations());
  job.is_split = cost_model_.is_worth_all_nodes(job.total_operations());
  return choice;
}

std::string_view Region::plan_for_device(vm::JavaThread& thread, const Launch& launch, const KernelCode& code,
                                         Choice& choice) {
  if (are_devices_surveyed() && !survey_devices(thread).node) return survey_devices(thread).problem;
  Job& job = choice.job;
  const CostModel::Work work{job.total_operations(), static_cast<double>(job.extents[0] * job.inner_iterations())};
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
  if (entries_ == 0) return nullptr;
  return {{"name", nest_.name()},
          {"backend", kNames[raw(best_backend_)]},
          {"nodes", most_nodes_},
          {"reason", reason_},
          {"entries", entries_},
          {"launches", launches_},
          {"queued", measured_.queued},
          {"compile_us", measured_.compile_ns / 1000},
          {"copy_us", measured_.copy_ns / 1000},
          {"kernel_us", measured_.kernel_ns / 1000},
          {"last_kernel_us", last_kernel_ns_ / 1000},
          {"last_bytes", last_bytes_},
          {"bytes_to_device", measured_.bytes_to_device},
          {"bytes_from_device", measured_.bytes_from_device}};
}

}  // namespace cojvm::gpu

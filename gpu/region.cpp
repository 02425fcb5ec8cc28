#include "gpu/region.hpp"

#include <bit>
#include <nlohmann/json.hpp>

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

KernelCode code_of(const Nest& nest, Kernel& kernel) {
  KernelCode code{.name = nest.name(),
                  .bitcode = std::move(kernel.bitcode),
                  .dimensions = kernel.dimensions,
                  .argument_count = static_cast<unsigned>(kernel.arguments.size()),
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

std::size_t bytes_to_move(const Job& job) {
  std::size_t bytes = 0;
  const auto add = [&](const Run& run) { bytes += run.size() * (run.is_written && run.is_read ? 2 : 1); };
  std::ranges::for_each(job.runs, add);
  for (const Window& window : job.windows) add(window.run_for(0, job.extents[0]));
  return bytes;
}

}  // namespace

std::uint32_t Region::run(vm::JavaThread& thread, vm::Value* locals) {
  const bool is_automatic = the_vm.options->parallel == ParallelMode::automatic;
  const auto in_order = [&](std::string reason) {
    note(Backend::sequential, 1, std::move(reason));
    return nest_.loop.header;
  };
  if (the_vm.options->parallel == ParallelMode::off) return in_order("--parallel=off");
  if (!nest_.problem.empty()) return in_order(nest_.problem);
  std::optional<Launch> launch;
  const Variant* variant = prepare(thread, locals, launch);
  if (variant == nullptr) return in_order({});
  if (std::optional<std::string> obstacle = launch->find_obstacle()) return in_order(std::move(*obstacle));
  const double operations = launch->operations();
  if (std::unique_lock lock(mutex_); is_automatic && !cost_model_.is_worth_a_kernel(operations)) {
    lock.unlock();
    return in_order("it is too little work");
  }

  std::string reason;
  const Job job = choose_job(thread, *launch, reason);
  const bool spreads = !is_automatic || CostModel::is_worth_all_nodes(operations);
  const unsigned nodes = spreads ? std::min<std::uint64_t>(the_vm.node->node_count(), job.extents[0]) : 1;
  const Stopwatch watch;
  const Outcome outcome = run_job(thread, variant->code, job, nodes);
  if (outcome.fallback == Fallback::too_large) reason = "its data does not fit the GPU";
  if (outcome.fallback == Fallback::no_device) reason = "a node has no GPU";
  if (outcome.fallback == Fallback::device_error) reason = "the GPU failed or ran out of memory";
  note(outcome.backend, nodes, std::move(reason));
  {
    const std::lock_guard lock(mutex_);
    measured_ += outcome.measured;
    last_ = outcome.measured;
    const double time = static_cast<double>(watch.elapsed()) - static_cast<double>(outcome.measured.compile_ns) / nodes;
    if (time > 0) cost_model_.record(outcome.backend, operations, time);
  }
  launch->finish(outcome, locals);
  return outcome.failure_site == 0 ? nest_.loop.header : throw_failure(thread, *variant->kernel, outcome);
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

Job Region::choose_job(vm::JavaThread& thread, Launch& launch, std::string& reason) {
  const ParallelMode mode = the_vm.options->parallel;
  const auto on_cores = [&](std::string why) {
    reason = std::move(why);
    return launch.job(false);
  };
  if (mode == ParallelMode::host) return on_cores("--parallel=host");
  if (mode == ParallelMode::cuda) {
    const DeviceSurvey& devices = survey_devices(thread);
    if (!devices.node) base::fatal("--parallel=cuda needs a GPU, but {}", devices.problem);
    return launch.job(true);
  }

  if (are_devices_surveyed() && !survey_devices(thread).node) return on_cores(survey_devices(thread).problem);
  const auto gain = [&](std::optional<std::size_t> bytes) {
    const std::lock_guard lock(mutex_);
    if (cost_model_.is_repeated()) bytes.reset();
    return cost_model_.gain_of_device(launch.operations(), the_vm.node->cluster_cores(), bytes);
  };
  if (gain(std::nullopt) <= 0) return on_cores("the cores are faster");
  const Stopwatch planning;
  Job job = launch.job(true);
  {
    const std::lock_guard lock(mutex_);
    cost_model_.record_planning(static_cast<double>(planning.elapsed()));
  }
  const double expected_gain = gain(bytes_to_move(job));
  if (expected_gain <= 0) return on_cores("copying would cost more than a GPU gains");
  if (std::unique_lock lock(mutex_); !are_devices_surveyed() && !cost_model_.is_worth_starting_device(expected_gain)) {
    lock.unlock();
    return on_cores("it is too little work to start a GPU for");
  }
  if (const DeviceSurvey& devices = survey_devices(thread); !devices.node) return on_cores(devices.problem);
  return job;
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

void Region::note(Backend backend, unsigned nodes, std::string reason) {
  const std::lock_guard lock(mutex_);
  ++entries_;
  if (backend != Backend::sequential) ++launches_;
  most_nodes_ = std::max(most_nodes_, nodes);
  if (backend > best_backend_ || (backend == best_backend_ && !reason.empty())) reason_ = std::move(reason);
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
          {"compile_us", measured_.compile_ns / 1000},
          {"copy_us", measured_.copy_ns / 1000},
          {"kernel_us", measured_.kernel_ns / 1000},
          {"last_kernel_us", last_.kernel_ns / 1000},
          {"last_bytes", last_.bytes_to_device + last_.bytes_from_device},
          {"bytes_to_device", measured_.bytes_to_device},
          {"bytes_from_device", measured_.bytes_from_device}};
}

}  // namespace cojvm::gpu

#include "gpu/variants.hpp"

#include <bit>

#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::gpu {
namespace {

constexpr std::size_t kMaxVariants = 32;
constexpr std::uint64_t kPromptRetries = 4;
constexpr unsigned kMostDepartures = 2;

KernelCode code_of(const Nest& nest, Kernel& kernel) {
  KernelCode code{.name = nest.name(),
                  .bitcode = std::move(kernel.bitcode),
                  .dimensions = kernel.dimensions,
                  .argument_count = static_cast<unsigned>(kernel.arguments.size()),
                  .traits = kernel.traits,
                  .paths = kernel.paths,
                  .owner = nest.caller->owner->mirror,
                  .block = kernel.block,
                  .shared_arrays = kernel.shared_arrays};
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    if (kernel.arguments[i].type == vm::BasicType::reference) code.reference_arguments.push_back(i);
  }
  for (const Accumulator& accumulator : kernel.accumulators) code.reductions.push_back(accumulator.reduction);
  for (const BinnedArray& array : kernel.binned) code.bins.push_back(array.bins);
  return code;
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

}  // namespace

Variants::Variant* Variants::prepare(vm::JavaThread& thread, const vm::Value* locals, std::optional<Launch>& launch) {
  std::set<vm::Class*> classes;
  const auto suits = [&](const Variant& variant) {
    return launch.emplace(thread, *variant.kernel, locals).suits_kernel(classes);
  };
  std::unique_lock lock(mutex_);
  for (std::size_t i = variants_.size(); i-- > 0;) {
    Variant& variant = variants_[i];
    if (variant.departures_in_a_row >= kMostDepartures) continue;
    lock.unlock();
    if (suits(variant)) return &variant;
    lock.lock();
    classes.insert(variant.kernel->known_classes.begin(), variant.kernel->known_classes.end());
  }
  // A refusal may pass, once a class is initialised or with other objects, so it is tested again at ever longer gaps.
  if (refusals_ != 0) ++refusals_;
  const bool tries = (refusals_ <= kPromptRetries || std::has_single_bit(refusals_)) && variants_.size() < kMaxVariants;
  const Purpose purpose = purpose_;
  lock.unlock();
  Variant* variant = tries ? add(thread, locals, classes, purpose) : nullptr;
  return variant != nullptr && suits(*variant) ? variant : nullptr;
}

Variants::Variant* Variants::add(vm::JavaThread& thread, const vm::Value* locals, std::set<vm::Class*> classes,
                                 Purpose purpose) {
  const Stopwatch watch;
  const vm::ClassPin until_kept;  // Another thread may drop the last object of a class that the kernel is built for.
  try {
    std::unique_ptr<Kernel> kernel = build_kernel(thread, nest_, locals, std::move(classes), purpose);
    keep_known_classes(thread, *nest_.caller->owner, *kernel);
    KernelCode code = code_of(nest_, *kernel);
    compile_ns_ += watch.elapsed();
    const std::lock_guard lock(mutex_);
    refusals_ = 0;
    return &variants_.emplace_back(std::move(kernel), std::move(code));
  } catch (const jit::Refusal& refusal) {
    const std::lock_guard lock(mutex_);
    refusals_ = std::max<std::uint64_t>(refusals_, 1);
    if (std::exchange(refusal_, refusal.reason) != refusal.reason && vm::the_vm.options->print_kernels &&
        purpose != Purpose::survey)
      fmt::print(stderr, "// No kernel for {}: {}\n", nest_.name(), refusal_);
    return nullptr;
  }
}

std::string Variants::refusal() {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

void Variants::note_launch(Variant& variant, bool has_departed) {
  if (variant.kernel->reason_for_departures.empty()) return;
  const std::lock_guard lock(mutex_);
  variant.departures_in_a_row = has_departed ? variant.departures_in_a_row + 1 : 0;
  if (variant.departures_in_a_row >= kMostDepartures) purpose_ = Purpose::whole_kernel;
}

}  // namespace cojvm::gpu

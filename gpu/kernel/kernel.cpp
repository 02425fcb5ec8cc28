#include "gpu/kernel/kernel.hpp"

#include <random>

#include "gpu/conflict_check.hpp"
#include "gpu/kernel/analysis.hpp"
#include "gpu/kernel/device_passes.hpp"
#include "gpu/kernel/kernel_translator.hpp"
#include "gpu/kernel/repetition.hpp"
#include "gpu/kernel/shared_stores.hpp"
#include "gpu/kernel/spread_loops.hpp"
#include "gpu/kernel/temporaries.hpp"
#include "gpu/reach.hpp"
#include "jit/engine.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

KernelId new_kernel_id() {
  static std::atomic<std::uint64_t> last{0};
  return KernelId{std::uint64_t{raw(vm::the_vm.node->self())} << 48 | ++last};
}

/// Where an iteration cannot simply be taken up again, a departure repeats the whole loop.
void widen_departures(const Nest& nest, const Outline& outline, Kernel& kernel) {
  const bool has_shared_totals =
      !kernel.binned.empty() || llvm::any_of(kernel.accumulators, [](const Accumulator& one) {
        return one.home != Accumulator::Home::local && one.home != Accumulator::Home::none;
      });
  for (FailureSite& site : kernel.failure_sites) {
    auto* departure = std::get_if<Departure>(&site.failure);
    if (departure == nullptr) continue;
    departure->repeats_loop |=
        has_shared_totals || outline.random_state != nullptr || nest.kind != Nest::Kind::marked || nest.iterator;
    if (departure->repeats_loop && kernel.tickets) throw jit::Refusal{kernel.reason_for_departures};
  }
}

/// Touches no heap.
void complete(const Nest& nest, Plan& plan, const jit::OwnedModule& module, Outline& outline, Kernel& kernel) {
  analyze(nest, plan, outline, kernel);
  module.verify();
  flatten_plain_objects(*module);
  if (nest.kind != Nest::Kind::blocks) kernel.shared_stores = find_shared_stores(*outline.function);
  if (plan.purpose == Purpose::survey) return;

  kernel.reason_for_departures = plan.reason_for_departures;
  widen_departures(nest, outline, kernel);
  if (!can_repeat(nest, outline, kernel) || (kernel.tickets && kernel.repeats_after_failure)) {
    throw jit::Refusal{!plan.reason_for_departures.empty() ? plan.reason_for_departures
                       : kernel.tickets
                           ? "it changes data before it takes a number from an atomic counter"
                           : "the code behind its test of a best value may throw: keep only the index there"};
  }
  if (vm::the_vm.options->parallel == base::ParallelMode::check) ConflictCheck::instrument(*module);
  straighten_spread_loops(*module);
  flatten_objects(*module);
  kernel.traits.rounds_freely = calls_inexact_math(*module);
  kernel.bitcode = module.bitcode();
}

std::unique_ptr<Kernel> attempt(vm::JavaThread& thread, const Nest& nest, const vm::Value* locals,
                                std::set<vm::Class*>& classes, Plan& plan) {
  auto kernel = std::make_unique<Kernel>();
  kernel->known_classes = classes;
  const jit::OwnedModule module;
  Outline outline = KernelTranslator(*module, thread, nest, locals, plan, *kernel).build();
  find_roots(outline, *kernel);
  if (plan.purpose != Purpose::survey) classes.merge(outline.allocated_classes);
  for (const auto& [argument, value] : llvm::zip(kernel->arguments, outline.argument_values)) {
    if (kernel->tested_types.empty() || !argument.is_root || value == 0) continue;
    classes.merge(Reach::find(thread, kernel->paths, Origin::whole(value))->classes);
  }
  const std::size_t written_before = plan.written_fields.size();
  plan.written_fields.merge(outline.written_fields);
  const bool stores_anew = outline.stores_reference_elements && !std::exchange(plan.stores_reference_elements, true);
  if (plan.written_fields.size() != written_before || stores_anew || !kernel->knows(classes)) plan.retry();
  if (outline.end == nullptr) {
    throw jit::Refusal{!plan.reason_for_departures.empty() ? plan.reason_for_departures
                                                           : "it has no iteration that ends normally"};
  }

  std::exception_ptr problem;
  thread.blocked([&] {
    try {
      complete(nest, plan, module, outline, *kernel);
    } catch (...) {
      problem = std::current_exception();
    }
  });
  if (problem) std::rethrow_exception(problem);
  kernel->id = new_kernel_id();
  return kernel;
}

}  // namespace

std::uint64_t Argument::evaluate(const vm::Value* locals, std::span<const std::uint64_t> earlier) const {
  if (kind == Kind::local) return vm::bytes_of(type) == 8 ? locals[detail].bits : locals[detail].as<std::uint32_t>();
  if (kind == Kind::constant) return detail;
  if (kind == Kind::given) return 0;
  if (kind == Kind::seed) {
    thread_local std::mt19937_64 seeds = [] {
      std::random_device source;
      return std::mt19937_64(std::uint64_t{source()} << 32 | source());
    }();
    return seeds();
  }
  auto* object = reinterpret_cast<vm::Object*>(earlier[holder]);
  if (object == nullptr) return 0;
  if (kind == Kind::element) {
    const vm::Class& klass = vm::class_of(object);
    const bool exists =
        klass.is_array() && !klass.component->is_primitive() && std::cmp_less(earlier[detail], object->length);
    return exists ? object->elements<std::uint64_t>()[earlier[detail]] : 0;
  }
  if (kind == Kind::length) return vm::class_of(object).is_array() ? object->length : 0;
  return vm::load_value(&object->at<std::byte>(detail), type).bits;
}

bool Kernel::knows(const std::set<vm::Class*>& classes) const {
  return std::ranges::all_of(classes, [&](vm::Class* klass) {
    return known_classes.contains(klass) ||
           std::ranges::none_of(tested_types, [&](const vm::Class* type) { return klass->is_subtype_of(*type); });
  });
}

std::unique_ptr<Kernel> build_kernel(vm::JavaThread& thread, const Nest& nest, const vm::Value* locals,
                                     std::set<vm::Class*> classes, Purpose purpose) {
  for (Plan plan{purpose};;) {
    try {
      return attempt(thread, nest, locals, classes, plan);
    } catch (const Retry&) {
      continue;
    }
  }
}

}  // namespace cojvm::gpu

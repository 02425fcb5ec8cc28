#include "gpu/kernel/kernel.hpp"

#include "gpu/kernel/analysis.hpp"
#include "gpu/kernel/device_passes.hpp"
#include "gpu/kernel/kernel_translator.hpp"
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

}  // namespace

std::uint64_t Argument::evaluate(const vm::Value* locals, std::span<const std::uint64_t> earlier) const {
  if (kind == Kind::local) return vm::bytes_of(type) == 8 ? locals[detail].bits : locals[detail].as<std::uint32_t>();
  if (kind == Kind::constant) return detail;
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
                                     std::set<vm::Class*> classes) {
  // The code depends on which fields the loop writes and which classes it meets, and those depend on the code.
  std::set<const vm::Field*> written_fields;
  for (;;) {
    auto kernel = std::make_unique<Kernel>();
    kernel->known_classes = classes;
    const jit::OwnedModule module;
    Outline outline = KernelTranslator(*module, thread, nest, locals, written_fields, *kernel).build();
    find_roots(outline, *kernel);

    classes.merge(outline.allocated_classes);
    for (const auto& [argument, value] : llvm::zip(kernel->arguments, outline.argument_values)) {
      if (kernel->tested_types.empty() || !argument.is_root || value == 0) continue;
      classes.merge(Reach::find(thread, kernel->paths, Origin::whole(value))->classes);
    }
    const std::size_t written_before = written_fields.size();
    written_fields.merge(outline.written_fields);
    if (written_fields.size() != written_before || !kernel->knows(classes)) continue;

    if (outline.end == nullptr) throw jit::Refusal{"has no iteration that ends normally"};

    std::optional<jit::Refusal> refusal;
    thread.blocked([&] {
      try {
        analyze(nest, outline, *kernel);
        module.verify();
        flatten_plain_objects(*module);
        kernel->shared_stores = find_shared_stores(*outline.function);
        straighten_spread_loops(*module);
        flatten_objects(*module);
        kernel->traits.rounds_freely = calls_inexact_math(*module);
        kernel->bitcode = module.bitcode();
      } catch (const jit::Refusal& thrown) {
        refusal = thrown;
      }
    });
    if (refusal) throw jit::Refusal{refusal->reason};
    kernel->id = new_kernel_id();
    return kernel;
  }
}

}  // namespace cojvm::gpu

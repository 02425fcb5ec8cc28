#include "jit/frontend/failure.hpp"

#include "vm/runtime/exceptions.hpp"

namespace cojvm::jit {

vm::Exception exception_of(Failure failure) {
  using enum vm::Exception;
  static constexpr std::array kKinds{null_pointer,        arithmetic, array_index_out_of_bounds,
                                     negative_array_size, class_cast, array_store};
  return kKinds[raw(failure)];
}

void raise_failure(vm::JavaThread& thread, const vm::CodeSite* site, Failure failure, std::int32_t first,
                   std::int32_t second) noexcept {
  const ScopedSite scope(thread, site);
  const auto class_from = [](std::int32_t id) -> vm::Class& { return vm::class_with_id(ClassId(id)); };
  switch (failure) {
    case Failure::null_pointer:
      return vm::raise(thread, vm::Exception::null_pointer);
    case Failure::division_by_zero:
      return vm::raise(thread, vm::Exception::arithmetic, "/ by zero");
    case Failure::index_out_of_bounds:
      return vm::raise_bad_index(thread, first, second);
    case Failure::negative_array_size:
      return vm::raise(thread, vm::Exception::negative_array_size, std::to_string(first));
    case Failure::class_cast: {
      vm::Object header{.class_id = ClassId(first)};
      return vm::raise_bad_cast(thread, &header, class_from(second));
    }
    case Failure::array_store:
      return vm::raise(thread, vm::Exception::array_store, class_from(first).java_name());
  }
}

}  // namespace cojvm::jit

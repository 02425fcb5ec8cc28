#pragma once

#include "gpu/kernel/outline.hpp"
#include "jit/frontend/translator.hpp"

namespace cojvm::gpu {

/// Translates one iteration of a nest, inlining everything. It links what it meets, and throws jit::Refusal at whatever
/// would need the runtime. Fields that the loop does not write, of objects known before it starts, become arguments.
class KernelTranslator final : jit::Translator {
 public:
  KernelTranslator(llvm::Module& module, vm::JavaThread& thread, const Nest& nest, const vm::Value* locals,
                   const std::set<const vm::Field*>& written_fields, Kernel& kernel)
      : Translator(module), thread_(thread), nest_(nest), locals_(locals), written_(written_fields), kernel_(kernel) {}

  Outline build();

 private:
  using Operand = jit::Operand;

  // kernel_translator.cpp
  vm::Class* linked_class(std::uint16_t index) override;
  vm::Class* linked_array_class(vm::Class& component) override;
  vm::Field* linked_field() override;
  std::optional<vm::CallSite> linked_call() override;
  std::optional<vm::Value> linked_constant() override;
  void require_initialized(vm::Class& klass) override;
  void fail(jit::Failure failure, llvm::Value* first, llvm::Value* second) override;
  void throw_exception(const Operand& /*exception*/) override { refuse("throws an exception"); }
  void finish(llvm::Value* /*result*/) override { refuse("returns from inside the loop"); }
  void leave_scope(std::uint32_t target) override;
  void at_loop_header() override;
  void lock(llvm::Value* /*object*/) override { refuse("takes a monitor"); }
  void unlock(llvm::Value* /*object*/) override { refuse("releases a monitor"); }
  void call_virtual(vm::Method& resolved, jit::Arguments& arguments) override;
  void call_method(vm::Method& method, jit::Arguments& arguments) override;

  void fail_with(FailureSite site, llvm::Value* first, llvm::Value* second);
  /// At the `new` of an exception: ends the path if it is thrown at once, with a constant or an int at most.
  bool throw_new(vm::Class& klass);
  void begin_function();
  void enter_locals();
  void end_function();
  void give_result(std::uint32_t site, llvm::Value* first, llvm::Value* second);
  /// The line in the nest's own method.
  int line() const;
  [[noreturn]] void refuse(std::string_view reason) const;
  template <typename Link>
  auto linked(Link link);

  // kernel_objects.cpp
  Operand object_constant(vm::Object* object) override;
  Operand load_field(const Operand& holder, vm::Field& field) override;
  void store_field(const Operand& holder, vm::Field& field, llvm::Value* value) override;
  Operand load_element(const Operand& array, llvm::Value* index, vm::BasicType type) override;
  void store_element(const Operand& array, llvm::Value* index, vm::BasicType type, const Operand& value) override;
  llvm::Value* load_length(llvm::Value* array) override;
  llvm::Value* load_class_id(llvm::Value* object) override;
  llvm::Value* test_class(const Operand& object, vm::Class& klass, bool if_null) override;
  llvm::Value* allocate(vm::Class& klass, llvm::Value* length) override;
  llvm::Value* allocate_nested(vm::Class& /*klass*/, llvm::ArrayRef<llvm::Value*> /*lengths*/) override {
    refuse("allocates an array of arrays");
  }

  llvm::Value* argument(const Argument& wanted);
  /// Ties the kernel to the class that an argument has now; null if the argument is null.
  vm::Class* specialize(std::uint32_t argument);
  /// Ties the kernel to the numbers that the value is computed from, if they are all arguments; else gives null.
  llvm::Constant* specialize_number(llvm::Value* value);
  /// The classes that the kernel knows among the type's subclasses.
  std::vector<vm::Class*> subclasses_of(vm::Class& type);
  /// Lists the access if its holder is an argument.
  bool note_access(llvm::Value* holder, llvm::Instruction* access, std::uint32_t offset, llvm::Value* index);
  llvm::AllocaInst* accumulator(std::uint16_t local, vm::BasicType type, bool is_array);
  /// Null unless the array is a @Reduce local.
  llvm::AllocaInst* reduced_element(llvm::Value* array, llvm::Value* index, vm::BasicType type);

  vm::JavaThread& thread_;
  const Nest& nest_;
  const vm::Value* locals_;
  const std::set<const vm::Field*>& written_;
  Kernel& kernel_;
  Outline outline_;
  jit::LocalSet assigned_;
  Arrivals iteration_ends_;
  std::array<llvm::PHINode*, 3> results_{};
  std::size_t inlined_bytes_ = 0;
};

}  // namespace cojvm::gpu

#pragma once

#include "gpu/kernel/outline.hpp"
#include "gpu/kernel/plan.hpp"
#include "gpu/loop_library.hpp"
#include "jit/frontend/translator.hpp"
#include "vm/runtime/exceptions.hpp"

namespace cojvm::gpu {

/// Translates one iteration of a nest, inlining everything. It links what it meets, and throws jit::Refusal at whatever
/// would need the runtime. Fields that the loop does not write, of objects known before it starts, become arguments.
class KernelTranslator final : jit::Translator {
 public:
  KernelTranslator(llvm::Module& module, vm::JavaThread& thread, const Nest& nest, const vm::Value* locals, Plan& plan,
                   Kernel& kernel)
      : Translator(module), thread_(thread), nest_(nest), locals_(locals), plan_(plan), kernel_(kernel) {}

  /// Throws Retry if it has changed the plan.
  Outline build();

 private:
  using Operand = jit::Operand;

  static constexpr std::string_view kFindAdvice = "to find the first match, keep the least index in a variable";

  // kernel_translator.cpp
  vm::Class* linked_class(std::uint16_t index) override;
  vm::Class* linked_array_class(vm::Class& component) override;
  vm::Field* linked_field() override;
  std::optional<vm::CallSite> linked_call() override;
  std::optional<vm::Value> linked_constant() override;
  void require_initialized(vm::Class& klass) override;
  void fail(jit::Failure failure, llvm::Value* first, llvm::Value* second) override;
  void throw_exception(const Operand& exception) override;
  void finish(llvm::Value* /*result*/) override { refuse("returns from inside the loop", kFindAdvice); }
  void leave_scope(std::uint32_t target) override;
  void at_loop_header() override;
  void lock(llvm::Value* object) override;
  void unlock(llvm::Value* /*object*/) override {}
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
  bool is_survey() const { return plan_.purpose == Purpose::survey; }
  /// Why the loop's own code could see an exception from here; empty if it cannot.
  std::string_view catcher() const;
  /// Why the method cannot be inlined here; empty if it can.
  std::string obstacle_to_inlining(const vm::Method& method, const jit::Arguments& arguments) const;
  /// The arguments of the kernel among those of a call.
  std::vector<llvm::Value*> kernel_arguments_in(const jit::Arguments& arguments) const;
  /// Whether the call is through a method handle or a variable handle.
  bool is_through_handle(const vm::Method& method) const;
  /// As the call's descriptor has it.
  vm::BasicType type_of_call() const;
  /// Only a temporary object passes: the kernel has no locks, and no volatile accesses.
  void require_own(llvm::Value* object, std::string_view reason);
  template <typename Link>
  auto linked(Link link) {
    try {
      return link();
    } catch (const vm::Thrown&) {
      // If the loop gets there, the interpreter meets the error again.
      refuse("cannot be linked: " + vm::class_of(vm::take_exception(thread_)).java_name());
    }
  }

  // rare_paths.cpp
  void before_instruction() override;
  vm::BranchProfile branch_counts() override;
  bool prune_branch(std::uint32_t target) override;
  /// Tries again without the path that leads here, if that may be rare.
  [[noreturn]] void refuse(std::string_view reason, std::string_view advice = {});
  void cut_path(const std::string& reason);
  std::optional<bool> outcome_now(const llvm::Value* condition) const;
  void depart(bool is_sure_to_throw);
  Plan::Site site() const;

  // library_calls.cpp. What returns false leaves the call as it is.
  bool call_library(vm::Method& method, jit::Arguments& arguments);
  bool call_iterator(const vm::Method& method);
  void enter_iterator();
  llvm::Value* next_seed();
  void copy_array(jit::Arguments& arguments);
  void copy_elements(const Operand& from, llvm::Value* from_index, const Operand& to, llvm::Value* to_index,
                     llvm::Value* count, vm::BasicType type, bool is_downward);
  bool clone_array(const Operand& array);

  // atomic_calls.cpp
  bool call_raw_access(const vm::Method& method, jit::Arguments& arguments);
  bool call_adder(vm::Method& method, jit::Arguments& arguments);
  bool call_handle(jit::Arguments& arguments);
  void accumulate(const Accumulator& wanted, llvm::Value* amount);
  /// Stands for the result of an atomic addition, which is mostly unused.
  llvm::Value* old_value(llvm::Type* type, bool may_be_ticket);
  llvm::Value* take_ticket(const Place& counter, llvm::Value* amount);
  void settle_old_values();

  // block_calls.cpp
  void enter_block_kernel();
  bool call_block_thread(const vm::Method& method, jit::Arguments& arguments);
  Operand shared_array(vm::BasicType type, llvm::Value* length);
  void update_atomically(std::string_view operation, jit::Arguments& arguments, vm::BasicType type);

  // survey.cpp
  llvm::Value* unknown(llvm::Type* type);
  void call_unknown(const jit::Arguments& arguments, vm::BasicType result);
  void survey_virtual_call(vm::Method& resolved, jit::Arguments& arguments);
  void survey_dynamic_call(jit::Arguments& arguments);
  bool is_worth_surveying(const vm::Method& method, const jit::Arguments& arguments) const;
  void reach_handlers();
  void note_sample(llvm::Value* reference, vm::Object* object);
  vm::Object* sample_of(llvm::Value* reference) const;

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
  llvm::Value* allocate_nested(vm::Class& klass, llvm::ArrayRef<llvm::Value*> lengths) override;
  /// From the code, or else by tying the kernel to it. Null if it is unknown.
  vm::Class* class_of(const Operand& object);
  llvm::Value* argument(const Argument& wanted);
  /// Ties the kernel to the class that an argument has now; null if the argument is null.
  vm::Class* specialize(std::uint32_t argument);
  /// Ties the kernel to the numbers that the value is computed from, if they are all arguments; else gives null.
  llvm::Constant* specialize_number(llvm::Value* value);
  /// The classes that the kernel knows among the type's subclasses.
  std::vector<vm::Class*> subclasses_of(vm::Class& type);
  /// Lists the access if its holder is an argument.
  bool note_access(llvm::Value* holder, llvm::Instruction* access, std::uint32_t offset, llvm::Value* index,
                   vm::BasicType type, bool is_marked = false);

  /// A conditional branch that has been translated.
  struct Branch {
    Plan::Site site;
    std::array<bool, 2> throws;  ///< If it jumps, and if it falls through.
    bool may_be_rare;
  };

  struct OldValue {
    llvm::CallInst* call;
    std::optional<Plan::Site> ticket;
    int line;
  };

  vm::JavaThread& thread_;
  const Nest& nest_;
  const vm::Value* locals_;
  Plan& plan_;
  Kernel& kernel_;
  Outline outline_;
  jit::LocalSet assigned_;
  Arrivals iteration_ends_;
  std::array<llvm::PHINode*, 3> results_{};
  std::size_t inlined_bytes_ = 0;
  std::vector<std::pair<const vm::Method*, std::vector<llvm::Value*>>> calls_;  ///< Those under way.
  std::map<const llvm::BasicBlock*, Branch> branches_;
  std::vector<OldValue> old_values_;
  std::optional<vm::LoopLibrary::ListCursor> cursor_;
  /// For a survey: an object that each reference may be, where that is shared and can change.
  std::map<const llvm::Value*, vm::Object*> samples_;
  /// For a survey: stands for the method of an invokedynamic.
  vm::Method dynamic_call_;
};

}  // namespace cojvm::gpu

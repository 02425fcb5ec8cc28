#pragma once

#include "jit/cpu/code.hpp"
#include "jit/frontend/translator.hpp"

namespace cojvm::jit {

/// Translates a unit for the CPU. It runs no Java code: what is not linked yet, or has not happened yet, becomes a cold
/// exit. It reads constants from the heap, so the thread must be running.
class MethodTranslator final : Translator {
 public:
  MethodTranslator(llvm::Module& module, Code& code, const FailedAssumptions& failed);

  /// A vm::Entry, or a vm::OsrEntry for a loop.
  llvm::Function& build();

 private:
  enum class Order : std::uint8_t { plain, release, sequential };

  // method_translator.cpp
  vm::Class* linked_class(std::uint16_t index) override;
  vm::Class* linked_array_class(vm::Class& component) override;
  vm::Field* linked_field() override;
  std::optional<vm::CallSite> linked_call() override;
  std::optional<vm::Value> linked_constant() override;
  void require_initialized(vm::Class& klass) override;
  Operand object_constant(vm::Object* object) override;
  void fail(Failure failure, llvm::Value* first, llvm::Value* second) override;
  void throw_exception(const Operand& exception) override;
  void finish(llvm::Value* result) override;
  vm::BranchProfile branch_counts() override;
  bool prune_branch(std::uint32_t target) override;
  void before_instruction() override;
  void before_loop() override;
  void at_loop_header() override;
  void after_local_store() override;

  /// Returns the subtraction, or null if the code does not count.
  llvm::Instruction* count_heat(std::size_t bytes, bool is_in_loop);
  void offer_way_to_move();
  void drop_needless_ways_to_move();
  /// The current instruction calls, or synchronizes.
  void note_talk() { blocks_that_may_talk_.push_back(ir_.GetInsertBlock()); }
  void load_parameters(llvm::Value* values);
  void check_stack(llvm::BranchInst* before_body);
  template <typename Linked>
  Linked or_exit(Linked linked);
  /// Whether the current instruction may assume that there is no such reason to exit.
  bool may_assume(ExitReason reason) const { return !failed_.contains(top_->method, top_->bci, reason); }
  bool compiles_handlers(const vm::Method& method) const { return failed_.contains(method, 0, ExitReason::exception); }
  void cold_exit(ExitReason reason);
  void assume(llvm::Value* condition, ExitReason reason);
  bool skip_exception(Failure failure);
  void check_pending();
  /// Whether the current call shall have an exit for a yield.
  bool may_yield() const;
  void check_pending_or_yield();
  void unwind();
  void enter_handler(const vm::ExceptionHandler& handler, const Operand& exception);
  llvm::Value* site() { return ir_.address(current_site(code_.sites)); }
  llvm::Value* load_thread_field(std::size_t offset, llvm::Type* type);
  void store_thread_field(std::size_t offset, llvm::Value* value);

  // memory.cpp
  Operand load_field(const Operand& holder, vm::Field& field) override;
  void store_field(const Operand& holder, vm::Field& field, llvm::Value* value) override;
  Operand load_element(const Operand& array, llvm::Value* index, vm::BasicType type) override;
  void store_element(const Operand& array, llvm::Value* index, vm::BasicType type, const Operand& value) override;
  llvm::Value* load_length(llvm::Value* array) override;
  llvm::Value* load_class_id(llvm::Value* object) override { return ir_.load_class_id(object); }
  llvm::Value* test_class(const Operand& object, vm::Class& klass, bool if_null) override;
  void guess_class(Operand& object) override;
  llvm::Value* allocate(vm::Class& klass, llvm::Value* length) override;
  llvm::Value* allocate_nested(vm::Class& klass, llvm::ArrayRef<llvm::Value*> lengths) override;
  void lock(llvm::Value* object) override;
  void unlock(llvm::Value* object) override;

  Operand value_constant(vm::Value value, vm::BasicType type);
  /// Knows the value's class, if the type that `declarer` has declared for it allows only one.
  Operand of_declared_type(llvm::Value* value, const vm::Class& declarer, std::string_view descriptor);
  Operand of_type(llvm::Value* value, vm::Class* type);
  bool is_in_loop() const;
  /// Takes what was just loaded from a field of a constant, and may give a constant in its place.
  Operand guess_unchanged(llvm::Value* loaded, vm::Object& holder, const vm::Field& field);
  /// Gives whether the thread was the owner.
  llvm::CallInst* emit_unlock(llvm::Value* object);
  Order order_of(const vm::Field& field) const;
  llvm::Value* load_ordered(llvm::Value* place, vm::BasicType type, Order order, llvm::MDNode* tag);
  void store_ordered(llvm::Value* place, vm::BasicType type, llvm::Value* value, Order order, llvm::MDNode* tag);
  /// For a slow path that leaves the operands alone.
  void unless(llvm::Value* is_usual, llvm::function_ref<void()> slow_path);
  /// Emits one atomic operation, with the token for its place if there are several nodes.
  llvm::Value* with_token(llvm::Value* place, bool is_write, llvm::function_ref<llvm::Value*()> operation);

  // calls.cpp
  void call_virtual(vm::Method& resolved, Arguments& arguments) override;
  void call_method(vm::Method& method, Arguments& arguments) override;

  /// Null for a class that this node has not met.
  vm::Class* profiled_class(ClassId id);
  void call_any_class(vm::Method& resolved, Arguments& arguments, vm::Method* likely);
  bool call_through_handle(vm::Method& primitive, Arguments& arguments);
  bool should_inline(vm::Method& method);
  /// `callee` is the Method at run time, and `shape` has its descriptor.
  void call_entry(llvm::Value* callee, const vm::Method& shape, const Arguments& arguments);
  llvm::Value* outgoing_slots(unsigned count);
  /// Emits both ways, and joins them.
  void choose(llvm::Value* condition, llvm::function_ref<void()> usual, llvm::function_ref<void()> rare);

  // intrinsics.cpp
  bool call_intrinsic(vm::Method& method, Arguments& arguments);
  Operand mirror_of(const Operand& object);
  void copy_array(vm::Method& method, Arguments& arguments);
  void copy_primitives(vm::BasicType type, const Arguments& arguments);
  bool access_wide_char(vm::Intrinsic access, Arguments& arguments);
  bool call_shortcut(const vm::Method& method, const Arguments& arguments);
  bool check_index(const Operand& index, const Operand& length);
  bool ask_constant_class(vm::Intrinsic question, Arguments& arguments);
  /// These two take null for a class that is no constant.
  bool allocate_instance(vm::Class* klass);
  bool allocate_primitive_array(const vm::Class* element, llvm::Value* length);

  // raw_access.cpp
  void access_raw(vm::Method& method, Arguments& arguments);
  void access_place(const vm::RawAccess& access, llvm::Value* place, const Arguments& arguments);
  llvm::Value* fills_slots(const Operand& base, llvm::Value* offset, unsigned bytes);

  Code& code_;
  const FailedAssumptions& failed_;
  llvm::Function* function_ = nullptr;
  llvm::Value* thread_ = nullptr;
  bool makes_calls_ = false;
  llvm::AllocaInst* outgoing_ = nullptr;
  std::vector<std::uint32_t> region_entries_;
  std::vector<llvm::Instruction*> wishes_to_move_;
  std::vector<llvm::BasicBlock*> blocks_that_may_talk_;
  /// Constant arrays whose elements never change once set.
  std::set<const vm::Object*> stable_arrays_;
};

}  // namespace cojvm::jit

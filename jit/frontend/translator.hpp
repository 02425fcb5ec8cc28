#pragma once

// The front end that methods and kernels share. It follows the bytecode with LLVM values in place of Java's, so its
// output is in SSA form, and constants and known classes decide branches and calls while it inlines. A subclass says
// what happens wherever code has to leave plain computation.

#include <deque>
#include <map>

#include "jit/frontend/control_flow.hpp"
#include "jit/frontend/emitter.hpp"
#include "jit/frontend/failure.hpp"
#include "jit/frontend/placeholders.hpp"
#include "vm/interpreter/profile.hpp"
#include "vm/runtime/classes/linker.hpp"

namespace cojvm::jit {

/// A local or an operand, with what is known of it on the current path.
struct Operand {
  llvm::Value* value = nullptr;  ///< Null if dead, and in the second place of a long or double.
  vm::Class* exact = nullptr;    ///< Its class, unless it is null.
  /// Where each fact was established. A fact about one value survives a join only if it has one origin, so that
  /// whatever relies on a check is dominated by it.
  const llvm::Value* exact_since = nullptr;
  const llvm::Value* non_null_since = nullptr;
};

/// One for each value, the receiver first.
using Arguments = llvm::SmallVector<Operand, 6>;

class Translator {
 public:
  virtual ~Translator() = default;

 protected:
  struct Path {
    /// For each activation, outermost first: the object it has locked, its locals, and its operand stack.
    std::vector<Operand> slots;
    /// What the current instruction has popped, top first. It can be run again from the start until it pushes.
    std::vector<Operand> popped;
    double frequency = 1;  ///< Estimated passes for each entry into the translated code.
  };

  /// Paths that will meet. Their blocks have no terminator yet.
  using Arrivals = std::vector<std::pair<llvm::BasicBlock*, Path>>;

  struct Activation {
    Activation(vm::Method& method, const ControlFlow& flow, const Scope& scope, Activation* caller, std::size_t base);

    struct Join {
      Arrivals arrivals;
      llvm::BasicBlock* loop_header = nullptr;
      std::vector<std::pair<std::size_t, llvm::PHINode*>> phis;  ///< A loop header's, by slot.
    };

    std::size_t local(unsigned index) const { return base + 1 + index; }
    std::size_t stack_base() const { return local(method.code->max_locals); }
    const vm::Instruction& instruction() const { return flow.at(bci); }

    vm::Method& method;
    const ControlFlow& flow;
    const Scope scope;
    const BlockOrder order;
    Activation* const caller;
    const std::size_t base;
    std::vector<Join> joins;
    Arrivals returns;
    unsigned block = 0;
    std::uint32_t bci;
  };

  explicit Translator(llvm::Module& module) : ir_(module) {}

  // Linking. Each gives nothing after it has ended the path.
  virtual vm::Class* linked_class(std::uint16_t index) = 0;
  virtual vm::Class* linked_array_class(vm::Class& component) = 0;
  virtual vm::Field* linked_field() = 0;
  virtual std::optional<vm::CallSite> linked_call() = 0;
  virtual std::optional<vm::Value> linked_constant() = 0;
  virtual void require_initialized(vm::Class& klass) = 0;
  virtual Operand object_constant(vm::Object* object) = 0;

  // Control.
  /// Ends the path on which a check has failed.
  virtual void fail(Failure failure, llvm::Value* first, llvm::Value* second) = 0;
  virtual void throw_exception(const Operand& exception) = 0;
  /// Ends the path on which the outermost activation returns; `result` is null for void.
  virtual void finish(llvm::Value* result) = 0;
  /// Ends a path that leaves the scope.
  virtual void leave_scope(std::uint32_t /*target*/) {}
  virtual vm::BranchProfile branch_counts() { return {}; }
  /// May end the path on the side of a branch that has never been taken.
  virtual bool prune_branch(std::uint32_t /*target*/) { return false; }
  virtual void before_instruction() {}
  virtual void before_loop() {}
  virtual void at_loop_header() {}
  virtual void after_local_store() {}

  // Objects. References have passed their null check, and indices their range check.
  virtual Operand load_field(const Operand& holder, vm::Field& field) = 0;
  virtual void store_field(const Operand& holder, vm::Field& field, llvm::Value* value) = 0;
  virtual Operand load_element(const Operand& array, llvm::Value* index, vm::BasicType type) = 0;
  virtual void store_element(const Operand& array, llvm::Value* index, vm::BasicType type, const Operand& value) = 0;
  virtual llvm::Value* load_length(llvm::Value* array) = 0;
  virtual llvm::Value* load_class_id(llvm::Value* object) = 0;
  virtual llvm::Value* test_class(const Operand& object, vm::Class& klass, bool if_null) = 0;
  /// May narrow down the operand of checkcast or instanceof, to one class or to null.
  virtual void guess_class(Operand& /*object*/) {}
  /// `length` is null unless the class is an array's.
  virtual llvm::Value* allocate(vm::Class& klass, llvm::Value* length) = 0;
  virtual llvm::Value* allocate_nested(vm::Class& klass, llvm::ArrayRef<llvm::Value*> lengths) = 0;
  virtual void lock(llvm::Value* object) = 0;
  virtual void unlock(llvm::Value* object) = 0;

  // Calls. Each pushes the result.
  virtual void call_virtual(vm::Method& resolved, Arguments& arguments) = 0;
  /// For a method that is not one of the shared intrinsics.
  virtual void call_method(vm::Method& method, Arguments& arguments) = 0;

  /// Translates the outermost activation, whose slots are in `path_`.
  void translate(vm::Method& method, const Scope& scope);
  void inline_call(vm::Method& method, const Arguments& arguments, bool with_handlers);
  void call_exact(vm::Method& method, Arguments& arguments);
  void call_selected(vm::Method& resolved, Arguments& arguments);
  /// Branches on the receiver's class, which must select a method. `otherwise` is called for any other class; if it is
  /// empty there is none.
  void call_by_class(vm::Method& resolved, const Arguments& arguments, std::span<vm::Class* const> classes,
                     const std::function<void()>& otherwise);
  const ControlFlow& flow_of(const vm::Method& method);
  vm::CodeSite* current_site(std::deque<vm::CodeSite>& storage) const;

  bool is_reachable() const { return ir_.GetInsertBlock() != nullptr; }
  void end_path() { ir_.ClearInsertionPoint(); }
  void jump(std::uint32_t target);
  void arrive(Arrivals& arrivals);
  void merge(Arrivals& arrivals);
  /// Emits `body`, which must end its path, into `block`, and then returns to the current path.
  void aside(llvm::BasicBlock* block, llvm::function_ref<void()> body);
  /// Runs `otherwise`, which must end its path, unless the condition holds.
  llvm::BranchInst* guard(llvm::Value* condition, llvm::function_ref<void()> otherwise);
  void check(llvm::Value* condition, Failure failure, llvm::Value* first = nullptr, llvm::Value* second = nullptr);
  void check_not_null(Operand& object);
  void check_cast(const Operand& object, vm::Class& klass);
  llvm::Value* is_instance(const Operand& object, vm::Class& klass, bool if_null);
  llvm::Value* length_of(const Operand& array);
  llvm::Value* class_id_of(const Operand& object);
  void learn_not_null(Operand& object);
  void learn_class(Operand& object, vm::Class& klass);

  void push(const Operand& operand);
  void push(llvm::Value* value) { push(Operand{value}); }
  Operand pop();
  Operand pop_slot();
  Operand& local(unsigned index) { return path_.slots[top_->local(index)]; }
  static Operand known_object(llvm::Value* value, vm::Class& klass) { return {value, &klass, value, value}; }
  /// A call of kAllocate, with `context` as its further arguments.
  llvm::CallInst* emit_allocation(vm::Class& klass, llvm::Value* length, llvm::ArrayRef<llvm::Value*> context);
  llvm::Value* call_libm(std::string_view name, llvm::ArrayRef<llvm::Value*> arguments);

  Emitter ir_;
  Path path_;
  Activation* top_ = nullptr;

 private:
  struct Comparison {
    vm::Op op;
    llvm::Value* left;
    llvm::Value* right;
  };

  /// Whether the code may return or store a value that is too wide for its type. What javac made of the JDK does not.
  bool needs_narrowing() const { return !top_->method.owner->is_jdk; }

  // translator.cpp
  void run(Activation& activation);
  void open_loop(Activation::Join& join, const BlockOrder::Block& block);
  void forget_dead_locals(std::uint32_t bci);
  void branch(const vm::Instruction& instruction);
  llvm::Value* branch_condition(vm::Op op, Operand& tested);
  void switch_on(const vm::Instruction& instruction);
  void return_from(const vm::Instruction& instruction);

  // instructions.cpp
  void translate(const vm::Instruction& instruction);
  void push_constant(const vm::Instruction& instruction);
  void shuffle_stack(vm::Op op);
  void arithmetic(vm::Op op);
  llvm::Value* divide(llvm::Value* dividend, llvm::Value* divisor, bool wants_remainder);
  void convert(vm::Op op);
  void compare(vm::Op op);

  // objects.cpp
  void access_element(vm::Op op);
  llvm::Value* narrow_if_boolean(const Operand& array, llvm::Value* value);
  void access_field(vm::Op op);
  void create(const vm::Instruction& instruction);
  void test_type(const vm::Instruction& instruction);
  void invoke(const vm::Instruction& instruction);

  // math.cpp
  llvm::Value* math_intrinsic(const vm::Method& method, const Arguments& arguments);

  std::map<const vm::Method*, ControlFlow> flows_;
  /// The results of lcmp and its kin, so that a branch on one can compare the operands themselves.
  llvm::DenseMap<llvm::Value*, Comparison> comparisons_;
};

/// The types of a method's arguments, the receiver first.
llvm::SmallVector<vm::BasicType, 8> argument_types(const vm::Method& method);

}  // namespace cojvm::jit

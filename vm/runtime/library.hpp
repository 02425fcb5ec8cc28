#pragma once

#include <optional>

#include "vm/model/layout.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/exception_kinds.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {

struct Definition;

struct MathFunction {
  std::string_view name;
  /// It takes and returns doubles.
  const void* code;
};

/// All that the core asks of a class library. What takes a thread may run Java code and
/// throw Thrown. A null loader is the boot loader.
class Library {
 public:
  virtual ~Library() = default;

  // Classes.
  /// On the first node: the boot loader's class file, if it has one.
  virtual std::optional<base::Bytes> read_boot_class(std::string_view name) = 0;
  /// What another loader has under this name.
  virtual Class* ask_loader(JavaThread& thread, Object* loader, std::string_view name) = 0;
  /// Lets the program's agents change a class file that is about to be defined.
  virtual void transform_class(JavaThread& thread, const Definition& definition, base::Bytes& bytes) = 0;
  virtual void set_protection_domain(Class& klass, Object* domain) = 0;
  /// Whether the loader never dies.
  virtual bool is_built_in_loader(Object* loader) = 0;
  /// These two are for a class of the boot loader.
  virtual bool is_contended(const ClassFile& file) = 0;
  virtual std::span<const InjectedField> injected_fields(std::string_view class_name) = 0;
  /// Sets the traits of a class that has been laid out, and gives entries to the methods that the VM implements.
  virtual void apply_traits(Class& klass) = 0;
  /// On the first node: fills in the library's own fields of a new mirror.
  virtual void complete_mirror(const Class& klass, Object* mirror) = 0;
  /// Throws IllegalAccessError, whose message starts with `preamble`, unless the modules let `from` use `target`.
  virtual void check_module_access(JavaThread& thread, const Class& from, const Class& target,
                                   std::string_view preamble) = 0;

  // Linking. What is linked by Java code is agreed once for the cluster, and lives as long as the class that refers.
  virtual CallSite link_dynamic_call(JavaThread& thread, Method& from, const Instruction& invoke) = 0;
  /// For method type, method handle and dynamic entries.
  virtual Value link_dynamic_constant(JavaThread& thread, Class& from, std::uint16_t index) = 0;
  /// A handle primitive or an adapter; empty unless the entry names a signature-polymorphic method of `named`.
  virtual std::optional<CallSite> link_polymorphic_call(JavaThread& thread, Class& from, std::uint16_t index,
                                                        Class& named) = 0;
  /// The method without code that linking has made up in the place of a declared one; null if there is none.
  virtual Method* primitive_for(Method& declared, std::string_view descriptor) = 0;
  /// The method itself; or with several nodes, another that `from` must call in its place.
  virtual Method& actual_callee(const Class& from, Method& method) = 0;
  /// The method that invokeBasic on this MethodHandle runs now, with the handle as its first argument.
  virtual Method& method_handle_target(Object* handle) = 0;
  /// The method that the last argument of the linkTo primitives stands for.
  virtual Method& member_name_target(Object* member_name) = 0;
  /// The very functions that the interpreter calls.
  virtual std::vector<MathFunction> math_functions() = 0;

  // Objects.
  virtual Object* new_string(JavaThread& thread, std::string_view utf8) = 0;
  /// An empty message is a null one. The cause may be null.
  virtual Object* new_exception(JavaThread& thread, Exception kind, std::string_view message, Object* cause) = 0;
  /// One of the same class, with the same message and cause, but with this thread's stack trace; or else the original.
  virtual Object* copy_exception(JavaThread& thread, Object* original) = 0;
  /// Loads no class.
  virtual bool is_exception(const Class& klass, Exception kind) = 0;
  /// Null until the VM has made such an exception on this node.
  virtual const Class* peek_exception_class(Exception kind) = 0;
  /// An OutOfMemoryError is about to be thrown.
  virtual void memory_ran_out(JavaThread& thread, std::string_view message) = 0;
  /// The interpreter has found a handler.
  virtual void exception_caught() = 0;
  virtual void register_finalizer(JavaThread& thread, Object* object) = 0;
  /// As in heap::Client.
  virtual void references_cleared() = 0;

  // Threads.
  /// A thread of the program is about to run on this node for the first time, though it started on another.
  virtual void thread_arrived(JavaThread& thread) = 0;
  /// No safepoint.
  virtual std::string name_of_thread(Object* thread_object) = 0;

  // Parts of error messages.
  virtual std::string describe_loader(Object* loader) = 0;
  /// The modules and loaders of two classes, which may be the same.
  virtual std::string describe_locations(const Class& first, const Class& second) = 0;
};

}  // namespace cojvm::vm

#pragma once

#include <map>

#include "tests/linking/class_writer.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/library.hpp"
#include "vm/runtime/objects.hpp"

namespace cojvm::vm {

/// A class library of five empty classes and those that a test adds, which runs no Java code. Any object is a loader,
/// and asks the boot loader for what it has not defined.
class TinyLibrary final : public Library {
 public:
  TinyLibrary() {
    constexpr std::uint16_t kInterface = flag::kPublic | flag::kInterface | flag::kAbstract;
    add(ClassWriter(spec::kObject, ""));
    add(ClassWriter(spec::kClass));
    add(ClassWriter(spec::kClassLoader));
    add(ClassWriter(spec::kCloneable, spec::kObject, kInterface));
    add(ClassWriter(spec::kSerializable, spec::kObject, kInterface));
  }

  void add(const ClassWriter& writer) { boot_classes_[writer.name()] = writer.bytes(); }
  /// The kind of the exception that was made last.
  Exception last_exception = Exception::error;

 private:
  std::optional<base::Bytes> read_boot_class(std::string_view name) override {
    const auto found = boot_classes_.find(name);
    return found == boot_classes_.end() ? std::nullopt : std::optional(found->second);
  }
  Class* ask_loader(JavaThread& thread, Object*, std::string_view name) override {
    return find_class(thread, nullptr, name);
  }
  bool is_built_in_loader(Object* loader) override { return loader == nullptr; }
  void transform_class(JavaThread&, const Definition&, base::Bytes&) override {}
  void set_protection_domain(Class&, Object*) override {}
  void memory_ran_out(JavaThread&, std::string_view) override {}
  bool is_contended(const ClassFile&) override { return false; }
  std::span<const InjectedField> injected_fields(std::string_view) override { return {}; }
  void apply_traits(Class&) override {}
  void complete_mirror(const Class&, Object*) override {}
  void check_module_access(JavaThread&, const Class&, const Class&, std::string_view) override {}
  std::optional<CallSite> link_polymorphic_call(JavaThread&, Class&, std::uint16_t, Class&) override {
    return std::nullopt;
  }
  Method& actual_callee(const Class&, Method& method) override { return method; }

  Object* new_exception(JavaThread& thread, Exception kind, std::string_view, Object*) override {
    last_exception = kind;
    return new_instance(thread, object_class());
  }
  Object* copy_exception(JavaThread&, Object* original) override { return original; }
  /// All that linking throws is a LinkageError.
  bool is_exception(const Class&, Exception kind) override { return kind == Exception::linkage_error; }
  const Class* peek_exception_class(Exception) override { return nullptr; }
  void exception_caught() override {}
  std::string describe_loader(Object*) override { return {}; }
  std::string describe_locations(const Class&, const Class&) override { return {}; }

  [[noreturn]] static void lack() { base::fatal("the tiny library has no strings, handles or references"); }
  CallSite link_dynamic_call(JavaThread&, Method&, const Instruction&) override { lack(); }
  Value link_dynamic_constant(JavaThread&, Class&, std::uint16_t) override { lack(); }
  Method* primitive_for(Method&, std::string_view) override { lack(); }
  Method& method_handle_target(Object*) override { lack(); }
  Method& member_name_target(Object*) override { lack(); }
  std::vector<MathFunction> math_functions() override { lack(); }
  Object* new_string(JavaThread&, std::string_view) override { lack(); }
  void register_finalizer(JavaThread&, Object*) override { lack(); }
  void references_cleared() override { lack(); }
  void thread_arrived(JavaThread&) override { lack(); }
  std::string name_of_thread(Object*) override { lack(); }

  std::map<std::string, base::Bytes, std::less<>> boot_classes_;
};

}  // namespace cojvm::vm

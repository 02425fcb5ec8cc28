#include "vm/jdk/openjdk.hpp"

#include "vm/jdk/agents.hpp"
#include "vm/jdk/class_traits.hpp"
#include "vm/jdk/dynamic_linkage.hpp"
#include "vm/jdk/halt.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/lock_free_code.hpp"
#include "vm/jdk/mapped_faults.hpp"
#include "vm/jdk/math_functions.hpp"
#include "vm/jdk/meeting_points.hpp"
#include "vm/jdk/method_handles.hpp"
#include "vm/jdk/mirrors.hpp"
#include "vm/jdk/references.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/jdk/throwables.hpp"

namespace cojvm::vm::jdk {
namespace {

class OpenJdk final : public Library {
  std::optional<base::Bytes> read_boot_class(std::string_view name) override { return jdk::read_boot_class(name); }
  Class* ask_loader(JavaThread& thread, Object* loader, std::string_view name) override {
    return jdk::ask_loader(thread, loader, name);
  }
  void transform_class(JavaThread& thread, const Definition& definition, base::Bytes& bytes) override {
    jdk::transform_class(thread, definition, bytes);
  }
  void set_protection_domain(Class& klass, Object* domain) override { jdk::set_protection_domain(klass, domain); }
  void memory_ran_out(JavaThread& thread, std::string_view message) override { vm::memory_ran_out(thread, message); }
  bool is_built_in_loader(Object* loader) override { return jdk::is_built_in_loader(loader); }
  bool is_contended(const ClassFile& file) override { return jdk::is_contended(file); }
  std::span<const InjectedField> injected_fields(std::string_view class_name) override {
    return jdk::injected_fields(class_name);
  }
  void apply_traits(Class& klass) override { jdk::apply_traits(klass); }
  void complete_mirror(const Class& klass, Object* mirror) override { jdk::complete_mirror(klass, mirror); }
  void check_module_access(JavaThread& thread, const Class& from, const Class& target,
                           std::string_view preamble) override {
    jdk::check_module_access(thread, from, target, preamble);
  }
  CallSite link_dynamic_call(JavaThread& thread, Method& from, const Instruction& invoke) override {
    return jdk::link_dynamic_call(thread, from, invoke);
  }
  Value link_dynamic_constant(JavaThread& thread, Class& from, std::uint16_t index) override {
    return jdk::link_dynamic_constant(thread, from, index);
  }
  std::optional<CallSite> link_polymorphic_call(JavaThread& thread, Class& from, std::uint16_t index,
                                                Class& named) override {
    return jdk::link_polymorphic_call(thread, from, index, named);
  }
  Method* primitive_for(Method& declared, std::string_view descriptor) override {
    return declared.has(flag::kAbstract) ? &task_primitive(declared) : handle_primitive(declared, descriptor);
  }
  Method& actual_callee(const Class& from, Method& method) override {
    return task_callee(from, coherent_callee(from, method));
  }
  Method& method_handle_target(Object* handle) override { return jdk::method_handle_target(handle); }
  Method& member_name_target(Object* member_name) override { return jdk::member_name_target(member_name); }
  std::vector<MathFunction> math_functions() override { return jdk::math_functions(); }
  Object* new_string(JavaThread& thread, std::string_view utf8) override { return jdk::new_string(thread, utf8); }
  Object* new_exception(JavaThread& thread, Exception kind, std::string_view message, Object* cause) override {
    return jdk::new_exception(thread, kind, message, cause);
  }
  Object* copy_exception(JavaThread& thread, Object* original) override {
    return jdk::copy_exception(thread, original);
  }
  bool is_exception(const Class& klass, Exception kind) override { return jdk::is_exception(klass, kind); }
  const Class* peek_exception_class(Exception kind) override { return jdk::peek_exception_class(kind); }
  void register_finalizer(JavaThread& thread, Object* object) override { jdk::register_finalizer(thread, object); }
  void thread_arrived(JavaThread& thread) override { jdk::thread_arrived(thread); }
  std::string name_of_thread(Object* thread_object) override { return jdk::name_of_thread(thread_object); }
  std::string describe_loader(Object* loader) override { return jdk::describe_loader(loader); }
  std::string describe_locations(const Class& first, const Class& second) override {
    return jdk::describe_locations(first, second);
  }
  void exception_caught() override { restore_mapped_pages(); }
  void references_cleared() override { wake_reference_handler(); }
};

}  // namespace

Library& openjdk() {
  static OpenJdk library;
  return library;
}

}  // namespace cojvm::vm::jdk

#pragma once

// Class metadata. It is node-local, built identically on every node, and lives as long as the class's
// mirror; see unloading.hpp.

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "vm/classfile/class_file.hpp"
#include "vm/classfile/descriptor.hpp"
#include "vm/classfile/names.hpp"
#include "vm/model/heads.hpp"
#include "vm/model/traits.hpp"
#include "vm/model/value.hpp"

namespace cojvm::vm {

class JavaThread;
struct Class;
struct Method;
union Cell;

/// How every method is called. `arguments` holds the receiver first; the callee only reads it. On return the caller
/// checks `thread.pending_exception`; no C++ exception comes out. The callee locks if it is synchronized, checks the
/// stack's depth, and pushes its own Frame. The caller has initialised a static method's class.
using Entry = Value (*)(JavaThread& thread, Method& method, const Value* arguments);

struct Member {
  Class* owner = nullptr;
  std::string_view name;
  std::string_view descriptor;
  std::uint16_t flags = 0;
  std::uint16_t index = 0;           ///< Among the owner's fields or methods.
  const MemberInfo* info = nullptr;  ///< Null if the VM made the member up.

  bool has(std::uint16_t mask) const { return (flags & mask) != 0; }
  bool is_static() const { return has(flag::kStatic); }
};

struct Field : Member, FieldTraits {
  BasicType type = BasicType::int_;
  std::uint32_t offset = 0;  ///< In the object, or in the owner's mirror if static.
};

struct Method : Member, MethodTraits {
  /// Starts as the interpreter's or a native's entry; the compiler replaces it.
  std::atomic<Entry> entry{nullptr};
  /// Null unless `entry` is a wrapper, which chooses the node on which to call this.
  std::atomic<Entry> wrapped_entry{nullptr};
  /// Null for abstract and native methods, and for those that the VM replaces with its own.
  const Code* code = nullptr;
  std::atomic<Cell*> cells{nullptr};  ///< The interpreter's form of `code`; null until the first call.
  std::uint16_t argument_slots = 0;   ///< With the receiver.
  /// Copies of `code`'s, which spare each call a cache miss.
  std::uint16_t max_locals = 0, max_stack = 0;
  BasicType result_type = BasicType::void_;
  std::uint8_t result_slots = 0;
  std::int32_t vtable_index = -1;  ///< -1 for static, private and interface methods, and constructors.

  /// Counted down by the interpreter and baseline code, which tell the Compiler whenever one is below zero. Racy.
  std::int32_t calls_until_hot = 0;
  std::int32_t loops_until_hot = 0;
  /// How long it has taken as a task; zero if that is unknown. See errands.hpp.
  std::atomic<std::uint32_t> usual_nanoseconds{0};
  /// The Compiler's own. The second is set once the method is hot enough to be optimised.
  std::atomic<void*> baseline_code{nullptr};
  void* compiler_state = nullptr;
  std::atomic<void*> native_code{nullptr};  ///< A native method's JNI binding.

  /// Where the method's own code is entered.
  std::atomic<Entry>& code_entry() {
    return wrapped_entry.load(std::memory_order_relaxed) != nullptr ? wrapped_entry : entry;
  }
  /// Whether a virtual call might select another method.
  bool is_overridable() const;
  /// As in "java.lang.String.length()I".
  std::string qualified_name() const;
  /// As in "int Qualifier.name(long)", for error messages.
  std::string readable_signature(std::string_view qualifier = {}) const;
};

struct InterfaceTable {
  Class* interface;
  /// The selected methods, by the interface's method index; null until first needed.
  std::unique_ptr<std::atomic<Method*>[]> methods;
};

inline constexpr unsigned kDisplaySize = 8;

struct Class : ClassTraits {
  ClassId id{};
  /// Set once this node has seen that initialisation is complete.
  std::atomic<bool> initialized{false};
  /// The number of superclasses. A class or array class of depth d < kDisplaySize is `display[d]` of its subclasses.
  std::uint16_t depth = 0;
  std::array<Class*, kDisplaySize> display{};
  Method** vtable = nullptr;  ///< The data of `virtual_methods`, for compiled code.
  std::vector<Method*> virtual_methods;
  std::vector<InterfaceTable> interface_tables;  ///< One for each superinterface, direct or not.

  std::string name;  ///< As in "java/lang/String", "[I" or "int".
  std::uint16_t flags = 0;
  Object* loader = nullptr;
  Object* mirror = nullptr;
  Class* super = nullptr;
  std::vector<Class*> interfaces;
  Class* component = nullptr;             ///< Arrays only.
  BasicType type = BasicType::reference;  ///< Differs only for the primitive classes.
  bool is_hidden = false;
  /// Whether the class came with the JDK, which is trusted: it is not verified, and its internal annotations count.
  bool is_jdk = false;
  /// Whether it can never be unloaded.
  bool is_permanent = true;
  bool has_finalizer = false;
  bool is_cloneable = false;
  bool is_throwable = false;
  Head head = Head::none;
  heap::Shape shape;
  /// The offset of a half slot that no field has taken yet, or zero.
  std::uint32_t spare_offset = offsetof(Object, length);

  std::unique_ptr<const ClassFile> file;  ///< Null for arrays and primitives.
  std::vector<Field> fields;
  std::vector<Method> methods;
  std::uint32_t static_reference_count = 0;
  std::uint32_t static_count = 0;
  /// What each constant pool entry resolved to; see linker.hpp.
  std::unique_ptr<std::atomic<void*>[]> resolved;
  std::atomic<Class*> array_class{nullptr};
  std::atomic<Class*> nest_host{nullptr};
  std::atomic<bool> verified{false};

  bool is_array() const { return component != nullptr; }
  bool is_primitive() const { return type != BasicType::reference; }
  bool is_interface() const { return (flags & flag::kInterface) != 0; }
  bool is_final() const { return (flags & flag::kFinal) != 0; }
  const ConstantPool& pool() const { return file->pool; }

  /// Whether `display` alone decides if a class is a subtype of this one.
  bool has_display_slot() const { return depth < kDisplaySize && display[depth] == this; }
  bool is_subtype_of(const Class& other) const {
    return other.has_display_slot() ? display[other.depth] == &other : is_subtype_by_search(other);
  }
  bool is_subtype_by_search(const Class& other) const;

  Field* declared_field(std::string_view field_name, std::string_view descriptor);
  Method* declared_method(std::string_view method_name, std::string_view descriptor);
  /// The innermost component of an array; else the class itself.
  const Class& element() const;
  std::string descriptor() const;
  /// As Class.getName.
  std::string java_name() const;
  /// As in "java/lang"; for an array, its element type's.
  std::string_view package() const;
};

bool in_same_package(const Class& first, const Class& second);

}  // namespace cojvm::vm

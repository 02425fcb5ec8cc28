#pragma once

// Handles to the JDK's classes, fields and methods, for namespace scope. Each is looked up at its first use on a node.

#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/objects.hpp"

namespace cojvm::vm::jdk {

class KnownClass {
 public:
  constexpr explicit KnownClass(const char* name) noexcept : name_(name) {}
  Class& operator*() const {
    Class* found = cached_.load(std::memory_order_acquire);
    return found != nullptr ? *found : look_up();
  }
  Class* operator->() const { return &**this; }

  bool is_instance(const Object* object) const { return object != nullptr && class_of(object).is_subtype_of(**this); }
  /// Initialises the class and makes an instance, without running a constructor.
  Object* allocate(JavaThread& thread) const;
  Object* new_array(JavaThread& thread, std::size_t length) const;

  /// An array with an element for each item.
  template <typename Items, typename Convert>
  Object* array_from(JavaThread& thread, const Items& items, Convert convert) const {
    Object* array = new_array(thread, std::size(items));
    std::size_t next = 0;
    for (auto& item : items) {
      Object* element = convert(item);
      references_in(array)[next++] = element;
    }
    return array;
  }

 private:
  Class& look_up() const;

  const char* name_;
  mutable std::atomic<Class*> cached_{nullptr};
};

std::uint32_t known_field_offset(const KnownClass& owner, std::string_view name);

template <typename T>
class KnownField {
 public:
  constexpr KnownField(const KnownClass& owner, const char* name) noexcept : owner_(owner), name_(name) {}
  T& operator()(Object* object) const { return object->at<T>(offset()); }
  /// For a static field.
  T& operator()() const { return (*this)(owner_->mirror); }

 private:
  std::uint32_t offset() const {
    if (offset_.load(std::memory_order_relaxed) == 0)
      offset_.store(known_field_offset(owner_, name_), std::memory_order_relaxed);
    return offset_.load(std::memory_order_relaxed);
  }

  const KnownClass& owner_;
  const char* name_;
  mutable std::atomic<std::uint32_t> offset_{0};
};

class KnownMethod {
 public:
  /// The descriptor may be cut short, or left out, as long as one method matches.
  constexpr KnownMethod(const KnownClass& owner, const char* name, const char* descriptor = "") noexcept
      : owner_(owner), name_(name), descriptor_(descriptor) {}
  Method& operator*() const;

  template <typename... Arguments>
  Value operator()(JavaThread& thread, Arguments... arguments) const {
    return dispatch(thread, **this, pack_arguments(arguments...).data());
  }

  /// For a constructor: `new`.
  template <typename... Arguments>
  Object* construct(JavaThread& thread, Arguments... arguments) const {
    Object* object = owner_.allocate(thread);
    (*this)(thread, object, arguments...);
    return object;
  }

 private:
  const KnownClass& owner_;
  const char* name_;
  const char* descriptor_;
  mutable std::atomic<Method*> cached_{nullptr};
};

inline constinit const KnownClass kObject("java/lang/Object");
inline constinit const KnownClass kClass("java/lang/Class");
inline constinit const KnownClass kString("java/lang/String");
inline constinit const KnownClass kThrowable("java/lang/Throwable");
inline constinit const KnownClass kThread("java/lang/Thread");
inline constinit const KnownClass kSystem("java/lang/System");
inline constinit const KnownClass kClassLoader("java/lang/ClassLoader");
inline constinit const KnownClass kCloneable("java/lang/Cloneable");
inline constinit const KnownClass kSerializable("java/io/Serializable");

}  // namespace cojvm::vm::jdk

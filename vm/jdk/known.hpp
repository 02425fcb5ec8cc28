#pragma once

// Handles to the JDK's classes, fields and methods, for namespace scope. Each is looked up at its first use on a node.

#include "vm/jdk/expectations.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {

/// Whether the class library that runs is one of these.
inline bool runs(Releases releases) { return releases.include(the_vm.options->java_release); }

class KnownClass {
 public:
  explicit KnownClass(std::string_view name, Releases releases = {}) noexcept : name_(name), releases_(releases) {
    expectations().push_back({name, {}, {}, releases});
  }

  Releases releases() const { return releases_; }
  std::string_view name() const { return name_; }
  Class& operator*() const {
    Class* found = cached_.load(std::memory_order_acquire);
    return found != nullptr ? *found : look_up();
  }
  Class* operator->() const { return &**this; }

  /// Null before the first use.
  Class* peek() const { return cached_.load(std::memory_order_acquire); }
  /// These two load nothing.
  bool is(const Class& klass) const { return klass.loader == nullptr && klass.name == name_; }
  bool is_ancestor_of(const Class& klass) const {
    return is(klass) || (klass.super != nullptr && is_ancestor_of(*klass.super));
  }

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

  std::string_view name_;
  Releases releases_;
  mutable std::atomic<Class*> cached_{nullptr};
};

class KnownMember {
 public:
  KnownMember(const KnownClass& owner, std::string_view name, std::string_view descriptor,
              Releases releases = {}) noexcept
      : owner_(owner), name_(name), descriptor_(descriptor) {
    expectations().push_back({owner.name(), name, descriptor, releases & owner.releases()});
  }

  /// Loads nothing.
  bool is(const Member& member) const {
    return member.name == name_ && owner_.is(*member.owner) && member.descriptor == descriptor_;
  }

 protected:
  /// These end the job if there is no such member.
  Field& look_up_field() const;
  Method& look_up_method() const;

  const KnownClass& owner_;

 private:
  [[noreturn]] void fail() const;

  std::string_view name_;
  std::string_view descriptor_;
};

template <typename T>
class KnownField : public KnownMember {
 public:
  using KnownMember::KnownMember;
  heap::Stored<T>& operator()(Object* object) const { return object->at<T>(offset()); }
  /// For a static field.
  heap::Stored<T>& operator()() const { return (*this)(owner_->mirror); }

  std::uint32_t offset() const {
    if (offset_.load(std::memory_order_relaxed) == 0) offset_.store(look_up_field().offset, std::memory_order_relaxed);
    return offset_.load(std::memory_order_relaxed);
  }

 private:
  mutable std::atomic<std::uint32_t> offset_{0};
};

class KnownMethod : public KnownMember {
 public:
  using KnownMember::KnownMember;
  Method& operator*() const;

  template <typename... Arguments>
  Value operator()(JavaThread& thread, const Arguments&... arguments) const {
    return dispatch(thread, **this, pack_arguments(arguments...).data());
  }

  /// For a constructor: `new`.
  template <typename... Arguments>
  Object* construct(JavaThread& thread, const Arguments&... arguments) const {
    Object* object = owner_.allocate(thread);
    (*this)(thread, object, arguments...);
    return object;
  }

 private:
  mutable std::atomic<Method*> cached_{nullptr};
};

inline const KnownClass kObject("java/lang/Object");
inline const KnownClass kClass("java/lang/Class");
inline const KnownClass kString("java/lang/String");
inline const KnownClass kThrowable("java/lang/Throwable");
inline const KnownClass kThread("java/lang/Thread");
inline const KnownClass kSystem("java/lang/System");
inline const KnownClass kClassLoader("java/lang/ClassLoader");

}  // namespace cojvm::vm::jdk

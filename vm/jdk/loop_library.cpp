#include "vm/jdk/loop_library.hpp"

#include "vm/jdk/threads.hpp"

namespace cojvm::vm::jdk {
namespace {

using Role = LoopLibrary::Role;

struct RoleRow {
  std::string_view owner, name, descriptor;
  Role role;
};

constexpr std::string_view kThreadLocalRandom = "java/util/concurrent/ThreadLocalRandom";
constexpr RoleRow kRoles[] = {
    {"java/lang/Math", "random", "()D", Role::uniform_double},
    {"java/lang/StrictMath", "random", "()D", Role::uniform_double},
    {kThreadLocalRandom, "current", "()Ljava/util/concurrent/ThreadLocalRandom;", Role::thread_generator},
    {kThreadLocalRandom, "nextSeed", "()J", Role::next_seed},
    {"java/util/concurrent/atomic/LongAdder", "add", "(J)V", Role::adds_to_total},
    {"java/util/concurrent/atomic/DoubleAdder", "add", "(D)V", Role::adds_to_total},
};

/// Some of these cache a value when first asked for it, which is no write that matters.
constexpr std::string_view kImmutable[] = {"java/lang/String",     "java/lang/Class",      "java/math/BigInteger",
                                           "java/math/BigDecimal", "java/util/Locale",     "java/util/regex/Pattern",
                                           "java/net/URI",         "java/math/MathContext"};

struct CursorRow {
  std::string_view iterator;
  std::string_view list;  ///< Empty if the iterator holds the array itself.
  std::string_view elements, size;
};

constexpr CursorRow kCursors[] = {
    {"java/util/ArrayList$Itr", "this$0", "elementData", "size"},
    {"java/util/Arrays$ArrayItr", "", "a", ""},
    {"java/util/ImmutableCollections$ListItr", "list", "elements", ""},
};

class OpenJdkLoops final : public LoopLibrary {
  Role role_of(const Method& method) override {
    for (const RoleRow& row : kRoles) {
      if (method.name == row.name && method.owner->name == row.owner && method.descriptor == row.descriptor)
        return row.role;
    }
    return Role::none;
  }

  bool adds_to_element(const Class& handle, std::string_view method) override {
    return method.starts_with("getAndAdd") && (handle.name == "java/lang/invoke/VarHandleInts$Array" ||
                                               handle.name == "java/lang/invoke/VarHandleLongs$Array");
  }

  bool is_immutable(const Class& klass) override {
    return std::ranges::count(kImmutable, klass.name) != 0 || klass.name.starts_with("java/time/") ||
           klass.name.starts_with("sun/nio/cs/");
  }

  std::optional<ListCursor> cursor_of(Object* iterator) override {
    ListCursor cursor{field_named(iterator, "cursor", BasicType::int_)};
    if (cursor.position == nullptr) return std::nullopt;
    const CursorRow* row = std::ranges::find(kCursors, class_of(iterator).name, &CursorRow::iterator);
    if (row == std::end(kCursors)) return std::nullopt;
    Object* list = iterator;
    if (!row->list.empty()) {
      Field* holder = cursor.to_elements.emplace_back(field_named(iterator, row->list, BasicType::reference));
      list = holder != nullptr ? static_cast<Object*>(iterator->at<Object*>(holder->offset)) : nullptr;
    }
    if (!row->size.empty()) {
      cursor.to_size = cursor.to_elements;
      if (cursor.to_size.emplace_back(field_named(list, row->size, BasicType::int_)) == nullptr) return std::nullopt;
    }
    if (cursor.to_elements.emplace_back(field_named(list, row->elements, BasicType::reference)) == nullptr)
      return std::nullopt;
    return cursor;
  }

  void attach(JavaThread& thread) override { attach_thread(thread, nullptr, "parallel", ThreadRole::service, true); }
};

}  // namespace

LoopLibrary& loop_library() {
  static OpenJdkLoops library;
  return library;
}

Field* field_named(const Object* object, std::string_view name, BasicType type) {
  for (Class* klass = object != nullptr ? &class_of(object) : nullptr; klass != nullptr; klass = klass->super) {
    for (Field& field : klass->fields) {
      if (field.name == name && field.type == type && !field.is_static()) return &field;
    }
  }
  return nullptr;
}

}  // namespace cojvm::vm::jdk

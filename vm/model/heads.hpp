#pragma once

// The VM's own slots in mirrors and class loaders. They come before the fields that the class library declares.

#include "vm/model/value.hpp"

namespace cojvm::vm {

enum class Head : std::uint8_t { none, mirror, loader };

/// A class's mirror is its java.lang.Class object. The statics follow its fields.
struct MirrorHead : Object {
  static constexpr unsigned kReferences = 4;

  ClassId mirrored;
  /// While a thread initialises the class, its id.
  std::uint64_t init_state;
  ReferenceSlot init_lock;
  /// Null until the first failure, and then an Object[] with a place for each constant pool entry.
  ReferenceSlot link_failures;
  ReferenceSlot attachments;
  ReferenceSlot protection_domain;
};

struct LoaderHead : Object {
  static constexpr unsigned kReferences = 1;

  ReferenceSlot attachments;
};

inline MirrorHead& head_of_mirror(Object* mirror) { return *static_cast<MirrorHead*>(mirror); }
inline LoaderHead& head_of_loader(Object* loader) { return *static_cast<LoaderHead*>(loader); }

}  // namespace cojvm::vm

#pragma once

// Messages that name many classes and members. Each begins with a list of its classes, so that the receiver can keep
// them from being unloaded before it has met them.

#include <list>
#include <set>

#include "base/wire.hpp"
#include "vm/runtime/classes/unloading.hpp"

namespace cojvm::vm {

class MetadataWriter : public base::WireWriter {
 public:
  /// It may be null.
  void put_class(const Class* klass);
  void put_method(const Method& method);
  void put_field(const Field& field);

  /// Send it with a release: it tells which of the classes are initialised.
  base::Bytes finish() const;

 private:
  std::set<const Class*> classes_;
};

/// Its getters may fetch classes, and so are safepoints.
class MetadataReader : public base::WireReader {
 public:
  /// The cluster must not have collected since the message was written. It is no safepoint.
  explicit MetadataReader(base::ByteView message);

  /// Fetches all the classes, and takes the sender's word for which are verified and initialised.
  void meet_classes();
  Class* get_class();
  Method& get_method();
  Field& get_field();

  struct Listing {
    ClassId id;
    bool is_permanent, is_verified, is_initialized;
    base::Filler<1> filler;
  };

 private:
  std::vector<Listing> listings_;
  std::list<ClassPin> pins_;
};

}  // namespace cojvm::vm

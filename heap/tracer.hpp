#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "heap/space.hpp"

namespace cojvm::heap {

/// Objects to scan, which a busy tracer has put aside for idle ones.
class SpareWork {
 public:
  void begin(unsigned tracers);
  bool is_wanted() const { return is_wanted_.load(std::memory_order_relaxed); }
  void put(std::vector<Object*> objects);
  /// Waits. Empty when all tracers are idle.
  std::vector<Object*> take();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::vector<Object*>> packets_;
  unsigned tracers_ = 0;
  unsigned idle_ = 0;
  std::atomic<bool> is_wanted_ = false;
};

/// One thread's part in marking the node's slice. Marks are plain stores: if two tracers race, both scan the object.
class alignas(64) Tracer {
 public:
  /// References outside the slice but in `reported` are collected in `foreign`.
  Tracer(Space& space, Client* client, dsm::AddressRange reported);

  /// For null, or the start of an object.
  void add(std::uintptr_t reference);
  /// Follows the references that marked objects have in a part of one page, and perhaps more of theirs.
  void scan_marked_in(dsm::AddressRange range);
  /// True if that was all.
  bool drain_a_little();
  void drain(SpareWork& spare);
  const Shape& shape_of(const Object* object);

  /// Referents of References weaker than this are not traced.
  ReferenceStrength traced_strength = ReferenceStrength::none;
  std::vector<std::uintptr_t> foreign;
  std::vector<Object*> weak_and_final;
  std::vector<Object*> phantoms;

 private:
  void follow(std::uintptr_t reference);
  void report(std::uintptr_t reference);
  void scan_some(std::size_t most);
  void scan(Object* object);
  void scan_fields(Object* object, const Shape& shape);
  void scan_within(std::uintptr_t object, dsm::AddressRange range);
  void scan_referent(Object* reference, const Shape& shape);
  void learn_shape(const Object* object);

  Space& space_;
  Client* client_;
  dsm::AddressRange slice_;
  dsm::AddressRange reported_;
  std::vector<const Shape*> shapes_;
  std::vector<Object*> to_scan_;
  std::vector<std::uintptr_t> recently_reported_;
};

}  // namespace cojvm::heap

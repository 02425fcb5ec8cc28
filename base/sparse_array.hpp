#pragma once

#include <cstddef>
#include <type_traits>

namespace cojvm::base {

/// Zeroed address space that takes memory only where it is touched.
void* reserve_zeroed(std::size_t bytes);
void unreserve(void* memory, std::size_t bytes);
/// Makes reserved memory as it was at first.
void release_pages(void* memory, std::size_t bytes);

/// A side table over a large range of which little is used. An entry starts as zero bytes.
template <typename T>
  requires std::is_trivially_destructible_v<T>
class SparseArray {
 public:
  explicit SparseArray(std::size_t size) : data_(static_cast<T*>(reserve_zeroed(size * sizeof(T)))), size_(size) {}
  ~SparseArray() { unreserve(data_, size_ * sizeof(T)); }
  SparseArray(const SparseArray&) = delete;
  SparseArray& operator=(const SparseArray&) = delete;

  T& operator[](std::size_t index) const { return data_[index]; }
  T* data() const { return data_; }
  std::size_t size() const { return size_; }
  /// Zeroes all entries, and gives their memory back.
  void reset() { release_pages(data_, size_ * sizeof(T)); }

 private:
  T* data_;
  std::size_t size_;
};

}  // namespace cojvm::base

#include "vm/runtime/working_arrays.hpp"

#include <unistd.h>

#include "heap/space.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

constexpr std::int32_t kLeastLength = 16;
constexpr std::uint64_t kMostArrays = 2048;
/// So that their padding takes under 1% of a small heap.
constexpr std::uint64_t kHeapBytesPerArray = std::uint64_t{1} << 20;
/// More of one size in a row are the rows of a matrix, which are better off side by side.
constexpr unsigned kLongestSeries = 32;

}  // namespace

bool may_have_gpu() {
  static const bool kMayHaveGpu = [] {
    const base::Options& options = *the_vm.options;
    if (options.parallel != base::ParallelMode::automatic) return options.parallel == base::ParallelMode::cuda;
    // The second is under Windows.
    return options.stress.simulated_gpu || access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
  }();
  return kMayHaveGpu;
}

bool is_working_array(const Method& maker, const Class& array_class, std::int32_t length) {
  const heap::Content content = array_class.shape.content;
  if (length < kLeastLength || (content != heap::Content::bytes4 && content != heap::Content::bytes8)) return false;
  const std::size_t bytes = array_bytes(array_class, length);
  if (maker.owner->is_jdk || bytes >= heap::kLargeObjectBytes || !may_have_gpu()) return false;

  static std::atomic<unsigned> made{0};
  thread_local std::size_t last_bytes = 0;
  thread_local unsigned series = 0;
  series = std::exchange(last_bytes, bytes) == bytes ? series + 1 : 0;
  const std::uint64_t most = std::min(kMostArrays, the_vm.options->max_heap_bytes / kHeapBytesPerArray);
  if (series >= kLongestSeries || made >= most) return false;
  ++made;
  return true;
}

Object* new_working_array(JavaThread& thread, Class& array_class, std::int32_t length) {
  Object* array =
      thread.allocate_apart(array_class.id, length, array_bytes(array_class, length), array_class.shape.content);
  return array != nullptr ? array : new_array(thread, array_class, length);
}

}  // namespace cojvm::vm

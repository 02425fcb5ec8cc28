#pragma once

// Data stays on the devices page by page, and comes back as the host touches it. For a large array that the host uses
// between all its regions, or that does not fit, it is faster to stream it there and back in batches. This guesses
// which is which; either way is right for any array.
//
// An array is streamed at its first use. It stays from the next on if the host has left it alone meanwhile, until the
// host takes most of it back between two uses. A few samples of its pages tell. With several nodes it stays regardless,
// since its pages' homes then follow the kernels.
//
// Many programs make a new array for each step's results. Such an array stays from its first use, if the last new one
// in the same role was used again, and left alone until then.

#include <map>
#include <mutex>
#include <set>

#include "dsm/device_pages.hpp"
#include "gpu/job.hpp"
#include "heap/heap.hpp"

namespace cojvm::gpu {

class ArrayRoutes {
 public:
  /// The arrays that stay take at most `room` bytes.
  ArrayRoutes(dsm::DevicePages& pages, std::uint64_t room) : pages_(pages), room_(room) {}

  /// A kernel, and the number of one of its windows.
  using Role = std::pair<KernelId, std::size_t>;

  static bool may_stream(const Window& window);
  /// For a launch that uses `part` of such an array.
  bool stays(const Window& window, const Run& part, Role role);
  /// Once the part has been streamed.
  void note_streamed(const Run& part);
  /// During a collection.
  void forget_dead(const heap::LivenessTest& is_live);

 private:
  struct Array {
    std::int64_t length = 0;
    Run last_part;
    std::uint64_t last_use = 0;
    std::uint64_t room = 0;          ///< Zero unless it stays.
    std::optional<Role> first_role;  ///< Until its second use.
  };

  bool was_left_alone(const Run& part);
  bool find_room(Array& array, std::uint64_t bytes);
  void leave(Array& array) { taken_ -= std::exchange(array.room, 0); }

  dsm::DevicePages& pages_;
  const std::uint64_t room_;
  std::mutex mutex_;  ///< The collector takes it.
  std::map<std::uintptr_t, Array> arrays_;
  std::set<Role> roles_that_stay_;
  std::uint64_t taken_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace cojvm::gpu

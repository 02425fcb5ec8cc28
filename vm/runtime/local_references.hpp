#pragma once

#include <deque>
#include <vector>

#include "vm/model/value.hpp"

namespace cojvm::vm {

/// The slots of a thread's local references, in nested frames. A slot never moves, and is null while unused.
class LocalReferences {
 public:
  enum class Opener : std::uint8_t { native_call, push_local_frame };

  Object** add(Object* object);
  void remove(Object** slot);

  void open_frame(Opener opener) { frames_.push_back({used_, spare_.size(), opener}); }
  /// Ends the innermost native call's frame, with those that it has left open.
  void close_call();
  /// Does nothing unless the innermost frame is from PushLocalFrame.
  void close_pushed_frame();

  auto begin() const { return slots_.begin(); }
  auto end() const { return slots_.begin() + static_cast<std::ptrdiff_t>(used_); }

 private:
  struct Frame {
    std::size_t first_slot;
    std::size_t first_spare;
    Opener opener;
  };

  void close_frame();

  std::deque<Object*> slots_;
  std::size_t used_ = 0;
  /// Slots below `used_` whose references have been deleted. A frame reuses only those that it has freed itself.
  std::vector<Object**> spare_;
  std::vector<Frame> frames_;
};

}  // namespace cojvm::vm

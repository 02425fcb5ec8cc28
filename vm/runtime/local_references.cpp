#include "vm/runtime/local_references.hpp"

#include <utility>

namespace cojvm::vm {

Object** LocalReferences::add(Object* object) {
  Object** slot = nullptr;
  if (spare_.size() > (frames_.empty() ? 0 : frames_.back().first_spare)) {
    slot = spare_.back();
    spare_.pop_back();
  } else {
    if (used_ == slots_.size()) slots_.emplace_back();
    slot = &slots_[used_++];
  }
  *slot = object;
  return slot;
}

void LocalReferences::remove(Object** slot) {
  if (std::exchange(*slot, nullptr) != nullptr) spare_.push_back(slot);
}

void LocalReferences::close_call() {
  while (frames_.back().opener != Opener::native_call) close_frame();
  close_frame();
}

void LocalReferences::close_pushed_frame() {
  if (!frames_.empty() && frames_.back().opener == Opener::push_local_frame) close_frame();
}

void LocalReferences::close_frame() {
  while (used_ > frames_.back().first_slot) slots_[--used_] = nullptr;
  spare_.resize(frames_.back().first_spare);
  frames_.pop_back();
}

}  // namespace cojvm::vm

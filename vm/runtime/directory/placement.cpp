#include "vm/runtime/directory/placement.hpp"

#include <algorithm>
#include <numeric>

#include "vm/runtime/roots.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {

NodeId Placement::place(Object* thread_object, ThreadRole role, bool is_daemon) {
  const std::lock_guard lock(mutex_);
  const std::span<unsigned> loads = std::span(loads_).first(the_vm.node->node_count());
  const auto idlest = static_cast<NodeId>(std::ranges::min_element(loads) - loads.begin());
  const NodeId node = role == ThreadRole::program ? idlest : kFirstNode;
  enter(thread_object, node, role, is_daemon);
  return node;
}

void Placement::add(Object* thread_object, NodeId node, ThreadRole role, bool is_daemon) {
  const std::lock_guard lock(mutex_);
  enter(thread_object, node, role, is_daemon);
}

void Placement::enter(Object* thread_object, NodeId node, ThreadRole role, bool is_daemon) {
  threads_[keep_forever(thread_object)] = {++started_, node, role, is_daemon};
  loads_[raw(node)] += role == ThreadRole::program ? 1 : 0;
  non_daemons_ += is_daemon ? 0 : 1;
  peak_ = std::max<unsigned>(peak_, threads_.size());
}

void Placement::remove(Object* thread_object) {
  const std::lock_guard lock(mutex_);
  const Place place = threads_.extract(thread_object).mapped();
  release(thread_object);
  loads_[raw(place.node)] -= place.role == ThreadRole::program ? 1 : 0;
  non_daemons_ -= place.is_daemon ? 0 : 1;
  if (non_daemons_ == 0) only_daemons_left_.notify_all();
}

void Placement::relocate(Object* thread_object, NodeId node) {
  const std::lock_guard lock(mutex_);
  --loads_[raw(std::exchange(threads_.at(thread_object).node, node))];
  ++loads_[raw(node)];
}

unsigned Placement::program_threads() {
  const std::lock_guard lock(mutex_);
  return std::reduce(loads_.begin(), loads_.end());
}

void Placement::wait_for_non_daemons() {
  std::unique_lock lock(mutex_);
  only_daemons_left_.wait(lock, [&] { return non_daemons_ == 0; });
}

std::vector<Object*> Placement::live_threads() {
  const std::lock_guard lock(mutex_);
  std::vector<Object*> objects;
  objects.reserve(threads_.size());
  for (const auto& [object, place] : threads_) objects.push_back(object);
  std::ranges::sort(objects, {}, [&](Object* object) { return threads_[object].serial; });
  return objects;
}

Placement::Counts Placement::counts() {
  const std::lock_guard lock(mutex_);
  const auto live = static_cast<unsigned>(threads_.size());
  return {started_, live, peak_, live - non_daemons_};
}

void Placement::reset_peak() {
  const std::lock_guard lock(mutex_);
  peak_ = threads_.size();
}

}  // namespace cojvm::vm

#include "gpu/kernel/reachable.hpp"

#include <algorithm>

#include "vm/runtime/objects.hpp"

namespace cojvm::gpu {

Reachable::Reachable(vm::JavaThread& thread, const Kernel& kernel, std::span<const std::uint64_t> arguments)
    : accesses_(kernel.indirect) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (kernel.arguments[i].is_root && arguments[i] != 0) visit(reinterpret_cast<vm::Object*>(arguments[i]));
  }
  while (!pending_.empty()) {
    vm::Object* object = pending_.back();
    pending_.pop_back();
    const ClassPlan& plan = plan_for(object->class_id);
    for (const std::uint32_t offset : plan.followed_offsets) follow(object->at<vm::Object*>(offset));
    if (!plan.follows_elements) continue;
    for (vm::Object* element : vm::references_in(object)) follow(element);
  }
  thread.poll();
}

const Reachable::ClassPlan& Reachable::plan_for(ClassId id) {
  if (last_plan_ != nullptr && last_plan_->klass->id == id) return *last_plan_;
  const auto [place, is_new] = plans_.try_emplace(id);
  ClassPlan& plan = place->second;
  if (is_new) {
    vm::Class& klass = vm::class_with_id(id);
    classes.insert(&klass);
    plan.klass = &klass;
    const auto has = [&](const vm::Field* field) { return klass.is_subtype_of(*field->owner); };
    for (const vm::Field* field : accesses_.loaded_reference_fields) {
      if (has(field)) plan.followed_offsets.push_back(field->offset);
    }
    const vm::BasicType element = klass.is_array() ? klass.component->type : vm::BasicType::void_;
    plan.follows_elements = element == vm::BasicType::reference && accesses_.loads_reference_elements;
    plan.is_written =
        std::ranges::any_of(accesses_.stored_fields, has) ||
        accesses_.stored_elements.contains(element == vm::BasicType::boolean ? vm::BasicType::byte : element);
  }
  last_plan_ = &plan;
  return plan;
}

void Reachable::follow(vm::Object* reference) {
  has_null |= reference == nullptr;
  if (reference != nullptr) visit(reference);
}

void Reachable::visit(vm::Object* object) {
  const auto address = reinterpret_cast<std::uintptr_t>(object);
  const std::uintptr_t number = address / dsm::kPageBytes;
  if (number != last_page_.first) last_page_ = {number, &pages_[number]};
  Page& page = *last_page_.second;
  auto is_visited = page.starts[address % dsm::kPageBytes / heap::kGranuleBytes];
  if (is_visited) return;
  is_visited = true;

  const ClassPlan& plan = plan_for(object->class_id);
  const vm::Class& klass = *plan.klass;
  const std::uint8_t width = klass.is_array() ? vm::bytes_of(klass.component->type) : heap::kSlotBytes;
  const std::size_t bytes =
      klass.is_array() ? heap::kHeaderBytes + std::size_t{width} * object->length : klass.shape.instance_bytes;
  const Window whole = Window::whole(address, object->length, {.width = width, .is_written = plan.is_written});
  if (klass.is_array() && klass.component->is_primitive() && whole.has_own_pages()) {
    large_arrays.push_back(whole);
    page.hull = {address, address + heap::kHeaderBytes, width};
    return;
  }
  page.hull = {std::min(page.hull.begin, address), std::max(page.hull.end, address + bytes), width,
               page.hull.is_written || plan.is_written};
  if (plan.follows_elements || !plan.followed_offsets.empty()) pending_.push_back(object);
}

bool Reachable::contains(std::uintptr_t object) const {
  const auto page = pages_.find(object / dsm::kPageBytes);
  return page != pages_.end() && page->second.starts[object % dsm::kPageBytes / heap::kGranuleBytes];
}

std::vector<Run> Reachable::runs() const {
  std::vector<Run> hulls;
  hulls.reserve(pages_.size());
  for (const auto& [number, page] : pages_) hulls.push_back(page.hull);
  return hulls;
}

}  // namespace cojvm::gpu

#include "gpu/runner.hpp"

#include <list>
#include <map>

#include "gpu/conflict_check.hpp"
#include "gpu/device/node_device.hpp"
#include "gpu/loop_library.hpp"
#include "gpu/reach.hpp"
#include "gpu/region.hpp"
#include "vm/diagnosis/json.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/stack_walk.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

class Runner final : public vm::RegionRunner, vm::WeakTable {
 public:
  std::vector<std::uint32_t> region_entries(vm::Method& method) override {
    std::vector<std::uint32_t> entries;
    const std::lock_guard lock(mutex_);
    for (Nest& nest : find_nests(method)) {
      const bool is_stray = nest.kind == Nest::Kind::stray;
      if (!is_stray) entries.push_back(nest.entry_bci);
      Region*& region = by_place_[{&method, nest.entry_bci, is_stray ? nullptr : &method}];
      if (region == nullptr) region = &regions_.emplace_back(std::move(nest));
    }
    return entries;
  }

  std::uint32_t run(vm::JavaThread& thread, vm::Method& method, std::uint32_t entry_bci, vm::Value* locals) override {
    std::unique_lock lock(mutex_);
    Region& region = *by_place_.at({&method, entry_bci, &method});
    lock.unlock();
    return region.run(thread, locals);
  }

  bool offer(vm::JavaThread& thread, Offer kind, vm::Method& loop, vm::Value* locals) override {
    std::optional<vm::PackedLocation> call;
    vm::walk_stack(thread, [&](const vm::Method& method, std::uint32_t bci) {
      if (method.code != nullptr && !method.owner->is_jdk && !method.is_hidden_frame &&
          method.owner->package() != "cojvm")
        call = vm::PackedLocation::of(method, bci);
      return !call;
    });
    if (!call) return false;
    vm::Method& caller = call->method();
    std::unique_lock lock(mutex_);
    Region*& known = by_place_[{&caller, call->bci, &loop}];
    if (known == nullptr)
      known = &regions_.emplace_back(
          offered_nest(kind == Offer::blocks ? Nest::Kind::blocks : Nest::Kind::stream, loop, caller, call->bci));
    Region& region = *known;
    lock.unlock();
    const vm::ScopedPin pin(thread.itinerary);
    return region.offer(thread, locals);
  }

  std::string statistics_json() override {
    // The marks of methods that have not run are listed too.
    vm::for_each_class([&](vm::Class& klass) {
      for (vm::Method& method : klass.methods) {
        if (!klass.is_jdk && klass.verified && method.code != nullptr) region_entries(method);
      }
    });
    const std::lock_guard lock(mutex_);
    nlohmann::json all = statistics_of_unloaded_;
    for (Region& region : regions_) all.push_back(region.statistics());
    return vm::text_of(all);
  }

 private:
  void forget(const vm::Deaths& deaths) override {
    const auto is_dead = [&](const Region& region) {
      return deaths.include(*region.nest().caller->owner) || deaths.include(*region.nest().method->owner);
    };
    const std::lock_guard lock(mutex_);
    std::erase_if(by_place_, [&](const auto& entry) { return is_dead(*entry.second); });
    regions_.remove_if([&](Region& region) {
      if (!is_dead(region)) return false;
      if (vm::wants_statistics()) statistics_of_unloaded_.push_back(region.statistics());
      return true;
    });
  }

  std::mutex mutex_;
  nlohmann::json statistics_of_unloaded_ = nlohmann::json::array();
  std::list<Region> regions_;
  /// By the place in the program, and the method that has the loop.
  std::map<std::tuple<const vm::Method*, std::uint32_t, const vm::Method*>, Region*> by_place_;
};

}  // namespace

std::unique_ptr<vm::RegionRunner> make_region_runner(vm::LoopLibrary& library) {
  loop_library = &library;
  vm::the_vm.heap->observe_collections(forget_dead_arrays);
  vm::the_vm.heap->observe_collections(forget_dead_reaches);
  vm::the_vm.heap->observe_collections(ConflictCheck::forget_dead);
  vm::the_vm.heap->observe_cluster_collections(ConflictCheck::forget_foreign);
  vm::the_vm.heap->observe_cluster_collections([](const heap::LivenessTest& /*is_live*/) { forget_foreign_reaches(); });
  return std::make_unique<Runner>();
}

void prepare_devices() {
  if (vm::the_vm.options->parallel == base::ParallelMode::cuda) begin_starting_devices();
}

}  // namespace cojvm::gpu

#include "gpu/runner.hpp"

#include <list>
#include <map>

#include "gpu/device/node_device.hpp"
#include "gpu/reach.hpp"
#include "gpu/region.hpp"
#include "vm/diagnosis/json.hpp"
#include "vm/runtime/classes/unloading.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

class Runner final : public vm::RegionRunner, vm::WeakTable {
 public:
  std::vector<std::uint32_t> region_entries(vm::Method& method) override {
    std::vector<std::uint32_t> entries;
    const std::lock_guard lock(mutex_);
    for (Nest& nest : find_nests(method)) {
      entries.push_back(nest.entry_bci);
      Region*& region = by_entry_[{&method, nest.entry_bci}];
      if (region == nullptr) region = &regions_.emplace_back(std::move(nest));
    }
    return entries;
  }

  std::uint32_t run(vm::JavaThread& thread, vm::Method& method, std::uint32_t entry_bci, vm::Value* locals) override {
    std::unique_lock lock(mutex_);
    Region& region = *by_entry_.at({&method, entry_bci});
    lock.unlock();
    return region.run(thread, locals);
  }

  std::string statistics_json() override {
    const std::lock_guard lock(mutex_);
    nlohmann::json all = statistics_of_unloaded_;
    for (Region& region : regions_) {
      if (nlohmann::json one = region.statistics(); !one.is_null()) all.push_back(std::move(one));
    }
    return vm::text_of(all);
  }

 private:
  void forget(const vm::Deaths& deaths) override {
    const std::lock_guard lock(mutex_);
    std::erase_if(by_entry_, [&](const auto& entry) { return deaths.include(*entry.first.first->owner); });
    regions_.remove_if([&](Region& region) {
      if (!deaths.include(*region.nest().method->owner)) return false;
      if (nlohmann::json one = region.statistics(); vm::wants_statistics() && !one.is_null())
        statistics_of_unloaded_.push_back(std::move(one));
      return true;
    });
  }

  std::mutex mutex_;
  nlohmann::json statistics_of_unloaded_ = nlohmann::json::array();
  std::list<Region> regions_;
  std::map<std::pair<const vm::Method*, std::uint32_t>, Region*> by_entry_;
};

}  // namespace

std::unique_ptr<vm::RegionRunner> make_region_runner() {
  vm::the_vm.heap->observe_collections(forget_dead_arrays);
  vm::the_vm.heap->observe_collections(forget_dead_reaches);
  vm::the_vm.heap->observe_cluster_collections([](const heap::LivenessTest& /*is_live*/) { forget_foreign_reaches(); });
  return std::make_unique<Runner>();
}

}  // namespace cojvm::gpu

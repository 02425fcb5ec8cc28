#include "jit/sharing/ledger.hpp"

#include "jit/engine.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::jit {
namespace {

class Ledger final : vm::WeakTable {
 public:
  std::vector<Advice> advise(NodeId asker, std::uint64_t processor, const std::vector<Wish>& wishes) {
    const std::lock_guard lock(mutex_);
    std::vector<Advice> offers;
    std::optional<std::uint32_t> first_free;
    for (std::uint32_t index = 0; index < wishes.size(); ++index) {
      const auto found = entries_.find({wishes[index].unit, processor});
      const Entry entry = found != entries_.end() ? found->second : Entry{};
      if (entry.edition > wishes[index].edition && entry.holder != asker) {
        offers.push_back({index, entry.edition, entry.holder, true});
      } else if (wishes[index].would_compile && !entry.is_being_compiled && !first_free) {
        first_free = index;
      }
    }
    if (!offers.empty() || !first_free) return offers;
    Entry& entry = entries_[{wishes[*first_free].unit, processor}];
    entry.is_being_compiled = true;
    return {{*first_free, entry.edition + 1, asker, false}};
  }

  void end_turn(NodeId node, std::uint64_t processor, UnitName unit, bool has_made_code) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_[{unit, processor}];
    entry.is_being_compiled = false;
    if (has_made_code) entry = {entry.edition + 1, node};
  }

 private:
  struct Entry {
    std::uint32_t edition = 0;
    NodeId holder{};
    bool is_being_compiled = false;
  };

  void forget(const vm::Deaths& deaths) override {
    if (deaths.classes().empty()) return;
    const std::lock_guard lock(mutex_);
    std::erase_if(entries_, [&](const auto& entry) { return deaths.include(entry.first.first.owner); });
  }

  std::mutex mutex_;
  std::map<std::pair<UnitName, std::uint64_t>, Entry> entries_;
};

/// Empty except on the first node.
Ledger& ledger = *new Ledger;

std::vector<Advice> advise(vm::JavaThread& /*thread*/, NodeId asker, std::uint64_t processor,
                           const std::vector<Wish>& wishes) {
  return ledger.advise(asker, processor, wishes);
}

void end_turn(vm::JavaThread& /*thread*/, NodeId node, std::uint64_t processor, UnitName unit, bool has_made_code) {
  ledger.end_turn(node, processor, unit, has_made_code);
}

}  // namespace

UnitName UnitName::of(const vm::Method& method, std::optional<std::uint32_t> loop_header) {
  return {method.owner->id, method.index, static_cast<std::uint16_t>(loop_header.value_or(kWhole))};
}

std::vector<Advice> consult_ledger(vm::JavaThread& thread, const std::vector<Wish>& wishes) {
  return vm::consult_node<&advise>(thread, kFirstNode, vm::the_vm.node->self(), processor_fingerprint(), wishes);
}

void report_to_ledger(vm::JavaThread& thread, UnitName unit, bool has_made_code) {
  vm::consult_node<&end_turn>(thread, kFirstNode, vm::the_vm.node->self(), processor_fingerprint(), unit,
                              has_made_code);
}

}  // namespace cojvm::jit

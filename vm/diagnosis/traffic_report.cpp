#include "vm/diagnosis/traffic_report.hpp"

#include "vm/diagnosis/source_lines.hpp"
#include "vm/diagnosis/traffic.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm {
namespace {

constexpr std::size_t kRankingLength = 10;

class Ranking {
 public:
  void add(const std::string& name, const Blame& blame) {
    Entry& entry = entries_[name];
    (blame.activity == base::Activity::page ? entry.page_faults : entry.lock_waits) += blame.episodes;
    entry.nanoseconds += blame.nanoseconds;
  }

  void add(const std::string& name, const CallBlame& blame) {
    entries_[name].remote_calls += blame.calls;
    entries_[name].nanoseconds += blame.nanoseconds;
  }

  Json top() const {
    std::vector<std::pair<std::string, Entry>> sorted(entries_.begin(), entries_.end());
    std::ranges::sort(sorted, std::greater(), [](const auto& named) { return named.second.nanoseconds; });
    sorted.resize(std::min(sorted.size(), kRankingLength));
    Json list = Json::array();
    for (const auto& [name, entry] : sorted) {
      list.push_back({{"name", name},
                      {"page_faults", entry.page_faults},
                      {"lock_waits", entry.lock_waits},
                      {"remote_calls", entry.remote_calls},
                      {"seconds", entry.nanoseconds / 1e9}});
    }
    return list;
  }

 private:
  struct Entry {
    std::uint64_t page_faults = 0;
    std::uint64_t lock_waits = 0;
    std::uint64_t remote_calls = 0;
    std::uint64_t nanoseconds = 0;
  };
  std::map<std::string, Entry> entries_;
};

std::string source_name(const Class& klass) {
  return klass.is_array() ? source_name(*klass.component) + "[]" : klass.java_name();
}

std::string name_of(Subject subject) {
  const Class* klass = raw(subject.klass) < kMaxClassIds ? class_table[raw(subject.klass)].load() : nullptr;
  if (klass == nullptr) return "(short-lived objects, or full fences)";
  return subject.is_mirror ? "class " + source_name(*klass) : source_name(*klass);
}

std::string name_of(PackedLocation location) {
  if (location.owner == ClassId{}) return "(outside the program's methods: a pool, the VM, or a @Parallel loop)";
  return class_table.at(raw(location.owner)).load() == nullptr ? "(an unloaded class)" : describe(location);
}

std::string name_of_native(PackedLocation native) {
  if (native.owner == ClassId{}) return "(loading and linking classes, or shares of a @Parallel loop)";
  if (class_table.at(raw(native.owner)).load() == nullptr) return name_of(native);
  return fmt::format("{}.{}", native.method().owner->java_name(), native.method().name);
}

}  // namespace

Json report_traffic(JavaThread& thread) {
  Ranking classes;
  Ranking locks;
  Ranking calls;
  Ranking lines;
  for (unsigned node = 0; node < the_vm.node->node_count(); ++node) {
    for (const Blame& blame : on_node<&local_traffic>(thread, static_cast<NodeId>(node))) {
      const std::string line = name_of(blame.location);
      lines.add(line, blame);
      if (blame.activity == base::Activity::page) {
        classes.add(name_of(blame.subject), blame);
      } else {
        locks.add(name_of(blame.subject) + " at " + line, blame);
      }
    }
    for (const CallBlame& blame : on_node<&local_calls>(thread, static_cast<NodeId>(node))) {
      const std::string line = name_of(blame.location);
      lines.add(line, blame);
      calls.add(name_of_native(blame.native) + " at " + line, blame);
    }
  }
  return {{"classes", classes.top()}, {"locks", locks.top()}, {"calls", calls.top()}, {"lines", lines.top()}};
}

}  // namespace cojvm::vm

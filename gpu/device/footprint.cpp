#include "gpu/device/footprint.hpp"

#include <bit>

#include "gpu/reach.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::gpu {
namespace {

using hlrc::PageRun;

/// A window that creeps through an array would else need a small upload for each launch.
constexpr std::size_t kUploadBlockBytes = std::size_t{256} << 10;

struct Reached {
  const Start* start;
  std::shared_ptr<const Reach> reach;
};

/// A job that has all iterations searches a rounder range, so that loops whose bounds creep can share one answer.
Origin origin_of(const Start& start, const Job& job) {
  const Window& slots = start.slots;
  if (start.is_whole) return Origin::whole(slots.array);
  const Run run = slots.run_for(job.first, job.extents[0]);
  const auto index_at = [&](std::uintptr_t address) {
    return (address - slots.array - heap::kHeaderBytes) / run.width;
  };
  const std::uint64_t first = index_at(run.begin);
  const std::uint64_t end = index_at(run.end);
  const std::uint64_t unit = job.is_split ? 1 : std::max<std::uint64_t>(std::bit_floor(end - first) / 2, 1);
  return {slots.array, static_cast<std::int64_t>(first / unit * unit),
          std::min<std::int64_t>(divide_up(end, unit) * unit, slots.length)};
}

std::vector<Reached> follow_references(vm::JavaThread& thread, const KernelCode& code, const Job& job) {
  std::vector<Reached> all;
  all.reserve(job.starts.size());
  for (const Start& start : job.starts) all.push_back({&start, reach_from(thread, code.paths, origin_of(start, job))});
  return all;
}

bool have_common_item(std::span<const std::uintptr_t> sorted, std::span<const std::uintptr_t> others) {
  if (sorted.empty() || others.empty() || sorted.back() < others.front() || others.back() < sorted.front())
    return false;
  return std::ranges::any_of(others, [&](std::uintptr_t item) { return std::ranges::binary_search(sorted, item); });
}

/// The job's own proof covers the arguments. What remains is that no row of the written one is another's too.
bool are_rows_apart(const Job& job, std::span<const Reached> reached) {
  const auto writer = std::ranges::find_if(reached, [](const Reached& one) { return one.start->leads_to_stores; });
  for (const Window& window : job.windows) {
    for (const auto& [start, reach] : reached) {
      if ((window.kind.is_written || start->leads_to_stores) &&
          have_common_item(reach->arrays_of_numbers, {&window.array, 1})) {
        return false;
      }
    }
  }
  return writer == reached.end() || std::ranges::none_of(reached, [&](const Reached& other) {
           return other.start->slots.array != writer->start->slots.array &&
                  have_common_item(writer->reach->arrays_of_numbers, other.reach->arrays_of_numbers);
         });
}

Proofs prove(const Job& job, std::span<const Reached> reached) {
  const auto is_met = [&](const RowNeed& need) {
    return std::ranges::all_of(reached, [&](const Reached& one) {
      return one.start->slots.array != need.root || one.reach->shortest[need.depth - 1] >= need.length;
    });
  };
  Proofs proofs = job.proofs;
  proofs.references = std::ranges::none_of(reached, [](const Reached& one) { return one.reach->has_null; });
  proofs.row_lengths = proofs.row_lengths && std::ranges::all_of(job.row_needs, is_met);
  proofs.apart = proofs.apart && are_rows_apart(job, reached);
  return proofs;
}

PageRun with_whole_blocks(const Window& window, const Run& part) {
  const Run all = Window::whole(window.array, window.length, window.kind).run_for(0, 1);
  return pages_under(dsm::AddressRange{std::max(all.begin, part.begin / kUploadBlockBytes * kUploadBlockBytes),
                                       std::min(all.end, divide_up(part.end, kUploadBlockBytes) * kUploadBlockBytes)});
}

Run with_whole_pages(const Run& run) {
  const dsm::AddressRange pages = dsm::range_of(pages_under(run));
  return {.begin = pages.begin, .end = pages.end, .width = run.width, .is_written = true};
}

}  // namespace

Footprint::Footprint(vm::JavaThread& thread, NodeDevice& node, const Job& job, const KernelCode* code) {
  const std::vector<Reached> reached = code != nullptr ? follow_references(thread, *code, job) : std::vector<Reached>();
  proofs = prove(job, reached);
  for (const Window& window : job.windows) {
    const Run part = window.run_for(job.first, job.extents[0]);
    if (part.size() == 0) continue;
    const auto has_it = [&](const Reached& one) {
      return std::ranges::binary_search(one.reach->arrays_of_numbers, window.array);
    };
    const ArrayRoutes::Role role{job.kernel, &window - job.windows.data()};
    if (ArrayRoutes::may_stream(window) && std::ranges::none_of(reached, has_it) &&
        !node.routes.stays(window, part, role)) {
      streamed.push_back(window);
      continue;
    }
    used.push_back(job.is_split ? pages_under(part) : with_whole_blocks(window, part));
    if (part.is_written) written.push_back(with_whole_pages(part));
  }
  for (const Run& field : job.fields) {
    used.push_back(pages_under(field));
    if (field.is_written) written.push_back(with_whole_pages(field));
  }
  for (const auto& [start, reach] : reached) {
    used.insert(used.end(), reach->pages.begin(), reach->pages.end());
    if (start->leads_to_stores) written.insert(written.end(), reach->writable.begin(), reach->writable.end());
  }
  join(used);
  join(written);
  if (code == nullptr || !code->traits.splits_slots) return;
  for (Run& run : written) run.has_split_slots = run.width == heap::kSlotBytes;
}

bool has_data_on_devices(vm::JavaThread& thread, const KernelCode& code, const Job& job) {
  if (node_devices().empty()) return false;
  std::vector<std::pair<PageRun, bool>> samples;
  for (const Window& window : job.windows) {
    const Run part = window.run_for(job.first, job.extents[0]);
    if (part.size() != 0) samples.emplace_back(pages_under(part), part.is_written);
  }
  for (const auto& [start, reach] : follow_references(thread, code, job)) {
    if (!reach->pages.empty()) samples.emplace_back(reach->pages[reach->pages.size() / 2], start->leads_to_stores);
  }
  return vm::the_vm.node->device_pages().with_residency([&](const hlrc::Residency& residency) {
    return std::ranges::any_of(samples, [&](const auto& sample) {
      const hlrc::PageId middle = sample.first.first + sample.first.count / 2;
      return sample.second ? residency.is_on_a_device(middle) : residency.is_newest_on_a_device(middle);
    });
  });
}

}  // namespace cojvm::gpu

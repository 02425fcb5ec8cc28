#include "tests/hlrc/simulated_devices.hpp"

namespace cojvm::test {

using hlrc::DeviceId;
using hlrc::PageId;
using hlrc::PageRun;
using hlrc::Protection;

SimulatedDevices::SimulatedDevices(SimulatedNode& node, const hlrc::Geometry& geometry, Sabotage sabotage, Fates& fates,
                                   std::function<void()> interleave)
    : node_(node),
      page_bytes_(geometry.page_bytes),
      sabotage_(sabotage),
      fates_(fates),
      interleave_(std::move(interleave)) {
  node.protocol().residency().attach(*this);
}

std::uint8_t* SimulatedDevices::page_on(DeviceId device, PageId page) {
  constexpr std::uint8_t kGarbage = 0xA5;
  return memory_.try_emplace({device, page}, page_bytes_, kGarbage).first->second.data();
}

void SimulatedDevices::download(DeviceId device, std::span<const PageRun> runs, const Arrival& arrive) {
  for (const PageRun run : runs) {
    for (PageId page = run.first; page < run.end(); ++page) {
      const base::Bytes staged(page_on(device, page), page_on(device, page) + page_bytes_);
      interleave_();
      arrive({page, 1}, staged.data());
      ++fates_.brought_back;
    }
  }
}

SimulatedLaunch::SimulatedLaunch(SimulatedDevices& devices, DeviceId device, std::vector<Slot> slots)
    : devices_(devices), protocol_(devices.node_.protocol()), slots_(std::move(slots)), writing_{device} {
  devices.is_busy_[raw(device)] = true;
  if (slots_.size() % 2 == 0) protocol_.claim_for_kernel(pages_of_slots(true));
  lacking_ = protocol_.residency().lacking(device, pages_of_slots(false));
  for (const PageRun run : lacking_) protocol_.fetch_for_kernel(run);
}

std::vector<PageRun> SimulatedLaunch::pages_of_slots(bool only_written) const {
  std::vector<PageId> pages;
  for (const Slot& slot : slots_) {
    if (slot.is_written || !only_written) pages.push_back(page_of(slot.offset));
  }
  hlrc::sort_without_repeats(pages);
  return hlrc::runs_of(pages);
}

std::uint8_t* SimulatedLaunch::on_device(std::uint64_t offset) {
  return devices_.page_on(writing_.device, page_of(offset)) + offset % devices_.page_bytes_;
}

std::uint8_t* SimulatedLaunch::on_host(std::uint64_t offset, Protection needed) {
  std::uint8_t* memory = devices_.node_.try_access(offset, needed);
  if (memory == nullptr) devices_.node_.fault(offset);
  return memory;
}

bool SimulatedLaunch::prepare() {
  if (!uploads_.empty()) {
    upload_next();
  } else if (!lacking_.empty()) {
    for (const PageRun run : protocol_.residency().copy(writing_.device, lacking_.back())) {
      for (PageId page = run.first; page < run.end(); ++page) uploads_.push_back(page);
    }
    lacking_.pop_back();
  } else {
    start();
  }
  devices_.node_.check_pages();
  return is_running();
}

void SimulatedLaunch::upload_next() {
  const std::uint64_t offset = raw(uploads_.back()) * devices_.page_bytes_;
  const std::uint8_t* bytes = on_host(offset, Protection::read);
  if (bytes == nullptr) return;
  std::memcpy(on_device(offset), bytes, devices_.page_bytes_);
  uploads_.pop_back();
}

void SimulatedLaunch::start() {
  protocol_.begin_kernel(writing_, pages_of_slots(true));
  for (const PageRun run : writing_.kept) devices_.fates_.kept += run.count;
  for (const PageRun run : writing_.borrowed) {
    devices_.fates_.borrowed += run.count;
    for (PageId page = run.first; page < run.end(); ++page) {
      const std::uint8_t* bytes = devices_.page_on(writing_.device, page);
      twins_.push_back({page, {bytes, bytes + devices_.page_bytes_}});
    }
  }
  phase_ = Phase::running;
}

void SimulatedLaunch::find_changes() {
  protocol_.residency().end_writing(writing_);
  devices_.fates_.taken_while_running += writing_.snapshots.size();
  if (devices_.sabotage_ != Sabotage::lost_snapshot) std::ranges::move(writing_.snapshots, std::back_inserter(twins_));
  for (const Slot& slot : slots_) {
    const auto twin = std::ranges::find(twins_, page_of(slot.offset), &hlrc::Residency::Snapshot::page);
    if (twin == twins_.end()) continue;
    const std::uint8_t* now = on_device(slot.offset);
    if (std::memcmp(now, &twin->bytes[slot.offset % devices_.page_bytes_], slot.width) != 0)
      stores_.push_back({slot.offset, {now, now + slot.width}});
  }
}

bool SimulatedLaunch::finish() {
  if (std::exchange(phase_, Phase::finishing) == Phase::running) {
    find_changes();
  } else if (std::uint8_t* memory = on_host(stores_.back().offset, Protection::write)) {
    std::ranges::copy(stores_.back().bytes, memory);
    stores_.pop_back();
  }
  return stores_.empty();
}

}  // namespace cojvm::test

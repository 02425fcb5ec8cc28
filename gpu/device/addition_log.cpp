#include "gpu/device/addition_log.hpp"

#include <bit>

namespace cojvm::gpu {

AdditionLog::AdditionLog(NodeDevice& node, const Job& job, const Footprint& footprint, std::uint64_t capacity)
    : node_(node), written_(footprint.written) {
  for (const Window& window : footprint.streamed) {
    if (window.kind.is_written) written_.push_back(window.run_for(job.first, job.extents[0]));
  }
  const std::uintptr_t low = written_.empty() ? 0 : std::ranges::min(written_, {}, &Run::begin).begin / 4 * 4;
  const std::uintptr_t high = written_.empty() ? 0 : std::ranges::max(written_, {}, &Run::end).end;
  header_ = {.capacity = capacity,
             .lowest_place = raw(node.memory.data(low)),
             .iteration_bits = LogWord(std::bit_width((job.first + job.extents[0]) * job.inner_iterations() - 1))};
  key_bits_ = std::bit_width((high - low) / 2) + header_.iteration_bits;
}

// More would make a launch no more efficient.
std::uint64_t AdditionLog::most_entries(const NodeDevice& node) {
  constexpr std::uint64_t kMostBytes = std::uint64_t{2} << 30;
  return std::min(node.memory.log_bytes() / 4, kMostBytes) / (2 * sizeof(LogEntry));
}

// After the header: the entries, as many again for sorting, and the tables.
std::uint64_t AdditionLog::bytes() const {
  return sizeof(LogHeader) + 2 * header_.capacity * sizeof(LogEntry) + sizeof(DigitTables);
}

bool AdditionLog::is_possible() const {
  return key_bits_ <= 8 * sizeof(LogWord) && bytes() <= node_.memory.log_bytes();
}

std::vector<std::size_t> AdditionLog::chunks() const {
  std::vector<std::size_t> all = node_.memory.chunks_of(written_);
  std::ranges::copy(node_.memory.chunks_of_log(bytes()), std::back_inserter(all));
  return all;
}

HostCopy AdditionLog::header_copy(Stream& stream) const {
  return {node_.memory.log(), stream.staging(), sizeof(header_)};
}

std::vector<DeviceCopy> AdditionLog::copies_to_twins() const {
  std::vector<DeviceCopy> copies;
  copies.reserve(written_.size());
  for (const Run& run : written_)
    copies.push_back({node_.memory.twin(run.begin), node_.memory.data(run.begin), run.size()});
  return copies;
}

DevicePtr AdditionLog::open(Stream& stream) {
  const HostCopy header = header_copy(stream);
  std::memcpy(header.host, &header_, sizeof(header_));
  stream.upload({&header, 1});
  stream.copy(copies_to_twins());
  stream.wait();
  return header.device;
}

void AdditionLog::close(Stream& stream) {
  const HostCopy header = header_copy(stream);
  stream.download({&header, 1});
  stream.wait();
  std::memcpy(&count_, header.host + offsetof(LogHeader, count), sizeof(count_));
  if (has_overflowed()) {
    std::vector<DeviceCopy> copies = copies_to_twins();
    for (DeviceCopy& copy : copies) std::swap(copy.to, copy.from);
    stream.copy(copies);
  } else if (count_ != 0) {
    const DevicePtr entries = header.device + sizeof(LogHeader);
    const std::uint64_t entry_bytes = header_.capacity * sizeof(LogEntry);
    stream.add_up({.entries = entries,
                   .spare_entries = entries + entry_bytes,
                   .tables = entries + 2 * entry_bytes,
                   .count = count_,
                   .lowest_place = header_.lowest_place,
                   .iteration_bits = header_.iteration_bits,
                   .key_bits = key_bits_});
  }
  stream.wait();
}

}  // namespace cojvm::gpu

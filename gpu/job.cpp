#include "gpu/job.hpp"

#include <algorithm>
#include <utility>

#include "heap/space.hpp"

namespace cojvm::gpu {

base::Bytes KernelCode::encode() const {
  base::WireWriter out;
  out.put_text(name).put_text(bitcode).put(dimensions).put(argument_count);
  out.put_all<std::uint32_t>(reference_arguments).put_all<Reduction>(reductions).put(traits);
  out.put(paths.loads_reference_elements).put_all<FieldPlace>(paths.loaded_reference_fields);
  out.put_all<FieldPlace>(paths.stored_fields).put_all<vm::BasicType>(paths.stored_elements);
  return out.put(owner).put_all<Bins>(bins).put(block).put_all<SharedArray>(shared_arrays).take();
}

KernelCode KernelCode::decode(base::ByteView bytes) {
  base::WireReader in(bytes);
  return {.name = std::string(in.get_text()),
          .bitcode = std::string(in.get_text()),
          .dimensions = in.get<unsigned>(),
          .argument_count = in.get<unsigned>(),
          .reference_arguments = in.get_all<std::uint32_t>(),
          .reductions = in.get_all<Reduction>(),
          .traits = in.get<Traits>(),
          .paths = {in.get<bool>(), in.get_all<FieldPlace>(), in.get_all<FieldPlace>(), in.get_all<vm::BasicType>()},
          .owner = in.get<heap::Object*>(),
          .bins = in.get_all<Bins>(),
          .block = in.get<Sizes>(),
          .shared_arrays = in.get_all<SharedArray>()};
}

Job Job::part(std::uint64_t granule, std::uint64_t parts, std::uint64_t index) const {
  Job one = *this;
  const std::uint64_t start = part_start(extents[0], granule, parts, index);
  one.first += start;
  one.extents[0] = part_start(extents[0], granule, parts, index + 1) - start;
  return one;
}

base::Bytes Job::encode() const {
  base::WireWriter out;
  out.put(kernel).put(wants_device).put(is_split).put(math).put(proofs).put(may_fail).put(strands).put(first);
  out.put(extents).put(operations).put(inner_passes).put(is_work_known);
  out.put_all<std::uint64_t>(arguments).put_all<Window>(windows);
  return out.put_all<Run>(fields).put_all<Start>(starts).put_all<RowNeed>(row_needs).put(blocks).take();
}

Job Job::decode(base::ByteView bytes) {
  base::WireReader in(bytes);
  return {.kernel = in.get<KernelId>(),
          .wants_device = in.get<bool>(),
          .is_split = in.get<bool>(),
          .math = in.get<MathSource>(),
          .proofs = in.get<Proofs>(),
          .may_fail = in.get<bool>(),
          .strands = in.get<Strands>(),
          .first = in.get<std::uint64_t>(),
          .extents = in.get<Extents>(),
          .operations = in.get<double>(),
          .inner_passes = in.get<std::uint64_t>(),
          .is_work_known = in.get<bool>(),
          .arguments = in.get_all<std::uint64_t>(),
          .windows = in.get_all<Window>(),
          .fields = in.get_all<Run>(),
          .starts = in.get_all<Start>(),
          .row_needs = in.get_all<RowNeed>(),
          .blocks = in.get<Sizes>()};
}

bool Window::has_own_pages() const {
  return std::cmp_greater_equal(length * kind.width, heap::kLargeObjectBytes) && pages().begin % dsm::kPageBytes == 0;
}

dsm::AddressRange Window::pages() const {
  const std::uintptr_t first = array + heap::kHeaderBytes;
  return {first, first + divide_up(length * kind.width, dsm::kPageBytes) * dsm::kPageBytes};
}

Run Window::run_for(std::uint64_t first, std::uint64_t count) const {
  const Wide at_first = Wide{stride} * first;
  const Wide at_last = Wide{stride} * (first + count - 1);
  const auto address = [&](Wide index) {
    return array + heap::kHeaderBytes + static_cast<std::uintptr_t>(std::clamp<Wide>(index, 0, length)) * kind.width;
  };
  Run run = kind;
  run.begin = address(low + std::min(at_first, at_last));
  run.end = address(high + std::max(at_first, at_last) + 1);
  return run;
}

bool Window::slides(std::uint64_t iterations) const {
  const Wide span = Wide{high} - low + 1;
  const Wide distance = std::abs(stride);
  return stride != 0 && (span <= distance || (!kind.is_written && span * 4 <= distance * iterations));
}

void Measurements::operator+=(const Measurements& more) {
  compile_ns += more.compile_ns;
  copy_ns += more.copy_ns;
  kernel_ns += more.kernel_ns;
  bytes_to_device += more.bytes_to_device;
  bytes_from_device += more.bytes_from_device;
  queued += more.queued;
}

void Outcome::append(const Outcome& later, const KernelCode& code) {
  backend = std::max(backend, later.backend);
  fallback = std::max(fallback, later.fallback);
  if (failure_site == 0) {
    failure_site = later.failure_site;
    failure_operands = later.failure_operands;
  }
  totals.resize(std::max(totals.size(), later.totals.size()));
  for (std::size_t i = 0; i < later.totals.size(); ++i) {
    for (const Total::Subtree& subtree : later.totals[i].subtrees) totals[i].add(code.reductions[i], subtree);
    totals[i].add(code.reductions[i], later.totals[i].pick);
  }
  merge_bins(code.bins, bins, later.bins);
  measured += later.measured;
}

base::Bytes Outcome::encode() const {
  base::WireWriter out;
  out.put(backend).put(fallback).put(failure_site).put(failure_operands).put(measured).put_all<std::uint8_t>(bins);
  for (const Total& total : totals) out.put_all<Total::Subtree>(total.subtrees).put(total.pick);
  return out.take();
}

Outcome Outcome::decode(base::ByteView bytes) {
  base::WireReader in(bytes);
  Outcome outcome{.backend = in.get<Backend>(),
                  .fallback = in.get<Fallback>(),
                  .failure_site = in.get<std::uint32_t>(),
                  .failure_operands = in.get<decltype(failure_operands)>(),
                  .measured = in.get<Measurements>(),
                  .bins = in.get_all<std::uint8_t>()};
  while (!in.rest().empty()) outcome.totals.push_back({in.get_all<Total::Subtree>(), in.get<Total::Pick>()});
  return outcome;
}

}  // namespace cojvm::gpu

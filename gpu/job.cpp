#include "gpu/job.hpp"

#include <algorithm>
#include <utility>

#include "heap/space.hpp"

namespace cojvm::gpu {

base::Bytes KernelCode::encode() const {
  base::WireWriter out;
  out.put_text(name).put_text(bitcode).put(dimensions).put(argument_count);
  return out.put_all<std::uint32_t>(reference_arguments).put_all<Reduction>(reductions).put(owner).take();
}

KernelCode KernelCode::decode(base::ByteView bytes) {
  base::WireReader in(bytes);
  return {std::string(in.get_text()),  std::string(in.get_text()), in.get<unsigned>(),     in.get<unsigned>(),
          in.get_all<std::uint32_t>(), in.get_all<Reduction>(),    in.get<heap::Object*>()};
}

base::Bytes Job::encode() const {
  base::WireWriter out;
  out.put(kernel).put(wants_device).put(proofs).put(may_fail).put(first).put(extents).put(operations);
  return out.put_all<std::uint64_t>(arguments).put_all<Window>(windows).put_all<Run>(runs).take();
}

Job Job::decode(base::ByteView bytes) {
  base::WireReader in(bytes);
  return {in.get<KernelId>(),      in.get<bool>(),
          in.get<Proofs>(),        in.get<bool>(),
          in.get<std::uint64_t>(), in.get<decltype(extents)>(),
          in.get<double>(),        in.get_all<std::uint64_t>(),
          in.get_all<Window>(),    in.get_all<Run>()};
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
}

Outcome::Outcome(const std::vector<Reduction>& reductions) {
  std::ranges::transform(reductions, accumulators.begin(), &Reduction::identity);
}

void Outcome::append(const Outcome& later, const std::vector<Reduction>& reductions) {
  backend = std::max(backend, later.backend);
  fallback = std::max(fallback, later.fallback);
  if (failure_site == 0) {
    failure_site = later.failure_site;
    failure_operands = later.failure_operands;
  }
  for (std::size_t i = 0; i < reductions.size(); ++i) {
    accumulators[i] = reductions[i].combine(accumulators[i], later.accumulators[i]);
  }
  measured += later.measured;
}

}  // namespace cojvm::gpu

#include "hlrc/page_image.hpp"

#include <algorithm>
#include <array>

namespace cojvm::hlrc {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);

std::uint64_t load(const std::uint64_t& word) { return __atomic_load_n(&word, __ATOMIC_RELAXED); }

}  // namespace

void copy_words(std::span<const std::uint64_t> page, std::span<std::uint64_t> copy) {
  std::ranges::transform(page, copy.begin(), load);
}

std::size_t write_image(std::span<const std::uint64_t> page, Writers writers, base::WireWriter& out) {
  std::size_t first = 0;
  std::size_t end = page.size();
  while (first < end && load(page[first]) == 0) ++first;
  while (first < end && load(page[end - 1]) == 0) --end;
  out.put<std::uint16_t>(first).put<std::uint16_t>(end - first);
  const std::span<const std::uint64_t> words = page.subspan(first, end - first);
  if (writers == Writers::none) {
    out.append(words.data(), words.size_bytes());
    return words.size_bytes();
  }
  std::array<std::uint64_t, 64> chunk;
  for (std::size_t done = 0; done < words.size(); done += chunk.size()) {
    const auto part = words.subspan(done, std::min(chunk.size(), words.size() - done));
    copy_words(part, chunk);
    out.append(chunk.data(), part.size_bytes());
  }
  return words.size_bytes();
}

PageImage PageImage::read(base::WireReader& in, std::size_t page_bytes) {
  const std::size_t offset = in.get<std::uint16_t>() * kWordBytes;
  const std::size_t size = in.get<std::uint16_t>() * kWordBytes;
  COJVM_CHECK(offset + size <= page_bytes, "a page's image is too long");
  return {offset, in.take(size)};
}

void PageImage::copy_to(std::span<std::uint8_t> page) const {
  std::ranges::fill(page.first(offset), 0);
  std::ranges::fill(std::ranges::copy(bytes, page.data() + offset).out, page.data() + page.size(), 0);
}

void PageImage::store_into(std::span<std::uint64_t> page) const {
  for (std::size_t index = 0; index < page.size(); ++index) {
    std::uint64_t word = 0;
    if (const std::size_t at = index * kWordBytes - offset; at < bytes.size())
      std::memcpy(&word, &bytes[at], kWordBytes);
    __atomic_store_n(&page[index], word, __ATOMIC_RELAXED);
  }
}

}  // namespace cojvm::hlrc

#pragma once

#include <span>

#include "base/wire.hpp"

// A page's image leaves out the zeros at both ends:
//
//     | first word: 2 bytes | count: 2 bytes | the words |

namespace cojvm::hlrc {

/// Whether threads may be writing a page while it is read.
enum class Writers : std::uint8_t { none, possible };

/// Returns the number of the page's bytes that were written.
std::size_t write_image(std::span<const std::uint64_t> page, Writers writers, base::WireWriter& out);

/// Unlike memcpy, this never splits a slot of a page that is in use.
void copy_words(std::span<const std::uint64_t> page, std::span<std::uint64_t> copy);

struct PageImage {
  std::size_t offset;
  base::ByteView bytes;

  static PageImage read(base::WireReader& in, std::size_t page_bytes);
  void copy_to(std::span<std::uint8_t> page) const;
  /// The same for a page that threads may be reading.
  void store_into(std::span<std::uint64_t> page) const;
};

}  // namespace cojvm::hlrc

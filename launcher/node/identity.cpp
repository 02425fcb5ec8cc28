#include "launcher/node/identity.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <span>

#include "base/check.hpp"
#include "launcher/jdk.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's name for this library's own header.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace cojvm::launcher {
namespace {

std::span<const std::uint8_t> build_id() {
  const auto* image = reinterpret_cast<const std::uint8_t*>(&__ehdr_start);
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(image + __ehdr_start.e_phoff);
  for (const Elf64_Phdr& segment : std::span(segments, __ehdr_start.e_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto aligned = [&](std::size_t bytes) { return (bytes + segment.p_align - 1) & -segment.p_align; };
    for (std::size_t offset = 0; offset < segment.p_memsz;) {
      const std::uint8_t* start = image + segment.p_vaddr + offset;
      const auto& note = *reinterpret_cast<const Elf64_Nhdr*>(start);
      const std::size_t header_bytes = aligned(sizeof(note) + note.n_namesz);
      if (note.n_type == NT_GNU_BUILD_ID) return {start + header_bytes, note.n_descsz};
      offset += aligned(header_bytes + note.n_descsz);
    }
  }
  base::fatal("libjvm.so was linked without a build id");
}

}  // namespace

std::string build_identity() { return fmt::format("{}+{:02x}", COJVM_VERSION, fmt::join(build_id().first(6), "")); }

std::string jdk_identity(const std::string& java_home) {
  const std::optional<Jdk> jdk = inspect_jdk(java_home);
  return jdk ? fmt::format("{} ({} bytes of classes)", jdk->version, jdk->class_library_bytes) : "none";
}

}  // namespace cojvm::launcher

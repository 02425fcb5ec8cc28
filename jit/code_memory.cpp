#include "jit/code_memory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "base/check.hpp"

namespace cojvm::jit {
namespace {

constexpr std::uint32_t kBlockBytes = 1 << 20;

asmjit::JitAllocator& allocator() {
  static const asmjit::JitAllocator::CreateParams kParameters{.blockSize = kBlockBytes};
  static auto& allocator = *new asmjit::JitAllocator(&kParameters);
  return allocator;
}

}  // namespace

Assembly::Assembly() {
  holder_.init(asmjit::Environment::host());
  holder_.setErrorHandler(this);
  holder_.attach(&assembler_);
}

std::span<const std::byte> Assembly::bytes() {
  COJVM_CHECK(!holder_.hasUnresolvedLinks() && holder_.relocEntries().empty(), "generated code has loose ends");
  const asmjit::CodeBuffer& buffer = holder_.textSection()->buffer();
  return std::as_bytes(std::span(buffer.data(), buffer.size()));
}

void Assembly::handleError(asmjit::Error error, const char* message, asmjit::BaseEmitter* /*origin*/) {
  base::fatal("cannot assemble code: error {}, {}", error, message);
}

std::span<std::byte> install_code(std::span<const std::byte> bytes) {
  void* executable = nullptr;
  void* writable = nullptr;
  if (const asmjit::Error error = allocator().alloc(&executable, &writable, bytes.size()))
    base::fatal("cannot get memory for code: {}", asmjit::DebugUtils::errorAsString(error));
  std::memcpy(writable, bytes.data(), bytes.size());
  return {static_cast<std::byte*>(executable), bytes.size()};
}

void release_code(const void* start) { allocator().release(const_cast<void*>(start)); }

bool perf_listens() {
  static const bool kListens = std::getenv("COJVM_PERF_MAP") != nullptr;
  return kListens;
}

// perf looks for the names of generated code in this place only.
void tell_perf(std::span<const std::byte> code, std::string_view name) {
  if (!perf_listens()) return;
  static const int kMap = open(fmt::format("/tmp/perf-{}.map", getpid()).c_str(),
                               O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
  const auto start = reinterpret_cast<std::uintptr_t>(code.data());
  if (kMap >= 0) dprintf(kMap, "%s\n", fmt::format("{:x} {:x} {}", start, code.size(), name).c_str());
}

}  // namespace cojvm::jit

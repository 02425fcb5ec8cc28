// These take the place of asmjit's own, which Debian builds in a way that cannot go into a shared library.

#include <asmjit/core.h>

#include "base/check.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are asmjit's.
ASMJIT_BEGIN_SUB_NAMESPACE(DebugUtils)

const char* errorAsString(Error err) noexcept { return err == kErrorOutOfMemory ? "out of memory" : "refused"; }

void debugOutput(const char* str) noexcept { fmt::print(stderr, "{}", str); }

void assertionFailed(const char* file, int line, const char* msg) noexcept {
  cojvm::base::fatal("asmjit failed at {}:{}: {}", file, line, msg);
}

ASMJIT_END_SUB_NAMESPACE
// NOLINTEND(readability-identifier-naming)

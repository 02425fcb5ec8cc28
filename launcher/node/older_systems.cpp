// The build's C and C++ libraries would tie libjvm.so to themselves through these two functions alone. With our own, it
// runs on the versions that scripts/check-portable names. libjvm.map keeps both private.

#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <cstdint>
#include <cstdlib>

// New in glibc 2.36. LLVM refers to it.
extern "C" std::uint32_t arc4random() noexcept {
  std::uint32_t number = 0;
  if (getentropy(&number, sizeof(number)) != 0) std::abort();
  return number;
}

// GCC 12 gave it a new symbol version, so that a cancelled thread can unwind through it.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the library's names are reserved.
void std::condition_variable::wait(std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(native_handle(), lock.mutex()->native_handle());
}

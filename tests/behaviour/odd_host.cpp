// Preloaded into a job, to stand for hosts that a test cannot set up. The system gives no thread while the file
// NO_THREADS_WHILE exists, and the system clock of the node LATE_NODE is an hour behind.

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <string_view>

namespace {

bool is_late() {
  const char* late = std::getenv("LATE_NODE");
  const char* own = std::getenv("OMPI_COMM_WORLD_RANK");
  return late != nullptr && own != nullptr && std::string_view(late) == own;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" [[gnu::visibility("default")]] int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                                             void* (*body)(void*), void* argument) noexcept {
  const char* flag = std::getenv("NO_THREADS_WHILE");
  if (flag != nullptr && access(flag, F_OK) == 0) return EAGAIN;
  return reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"))(thread, attributes, body,
                                                                                         argument);
}

extern "C" [[gnu::visibility("default")]] int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const int result = static_cast<int>(syscall(SYS_clock_gettime, clock, time));
  if (clock == CLOCK_REALTIME && is_late()) time->tv_sec -= 3600;
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

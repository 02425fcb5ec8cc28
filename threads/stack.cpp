#include "threads/stack.hpp"

#include <pthread.h>

#include "base/check.hpp"

namespace cojvm::threads {

std::span<const std::byte> current_stack() {
  pthread_attr_t attributes;
  const int error = pthread_getattr_np(pthread_self(), &attributes);
  COJVM_CHECK(error == 0, "cannot find a thread's stack");
  void* lowest = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  return {static_cast<const std::byte*>(lowest), bytes};
}

}  // namespace cojvm::threads

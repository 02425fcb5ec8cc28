#include "jit/compile_time.hpp"

#include <ctime>

#include "base/counters.hpp"

namespace cojvm::jit {
namespace {

base::Counter compile_microseconds("compile_microseconds");

std::chrono::nanoseconds thread_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

CompileTimer::CompileTimer() : start_(thread_time()) {}

CompileTimer::~CompileTimer() {
  compile_microseconds.add(std::chrono::round<std::chrono::microseconds>(thread_time() - start_).count());
}

double CompileTimer::milliseconds() const {
  return std::chrono::duration<double, std::milli>(thread_time() - start_).count();
}

}  // namespace cojvm::jit

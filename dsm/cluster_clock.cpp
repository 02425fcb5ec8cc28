#include "dsm/cluster_clock.hpp"

#include <chrono>

namespace cojvm::dsm {
namespace {

// NTP slews both of a host's clocks alike, so their difference changes only when one is set.
constexpr std::int64_t kSmallestSetting = 10'000'000;

}  // namespace

std::int64_t monotonic_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::int64_t system_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void ClusterClock::catch_up(const Reading& sent) {
  if (const std::int64_t behind = sent.nanoseconds - nano_time(); behind > 0) offset_ += behind;
  if (sent.settings <= settings_) return;
  settings_ = sent.settings;
  epoch_ = sent.epoch;
}

void ClusterClock::follow_system_clock() {
  // The thread may lose its core between two readings, so they only give bounds.
  const std::int64_t before = system_nanoseconds();
  const std::int64_t now = monotonic_nanoseconds();
  const std::int64_t after = system_nanoseconds();
  if (epoch_ > before - now - kSmallestSetting && epoch_ < after - now + kSmallestSetting) return;
  ++settings_;
  epoch_ = before - now;
}

}  // namespace cojvm::dsm

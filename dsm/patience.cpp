#include "dsm/patience.hpp"

#include <sched.h>

#include <utility>

namespace cojvm::dsm {
namespace {

using namespace std::chrono_literals;
using Time = std::chrono::steady_clock::time_point;

/// From this rate on, changing places takes a good part of a core.
constexpr unsigned kSleepsInBurst = 64;
constexpr auto kLongestBurst = kSleepsInBurst * 50us;
constexpr auto kPatientTime = 100ms;

struct Habit {
  Time since;  ///< The start of the burst, or of the patience.
  unsigned sleeps;
  bool is_patient;
  bool is_barred;
};

[[gnu::tls_model("initial-exec")]] thread_local Habit habit{};

/// Leaves alone any policy that the user has chosen.
bool change_policy(int from, int to) {
  const int present = sched_getscheduler(0);
  const sched_param no_priority{};
  return (present & ~SCHED_RESET_ON_FORK) == from &&
         sched_setscheduler(0, to | (present & SCHED_RESET_ON_FORK), &no_priority) == 0;
}

}  // namespace

void note_sleep(Time now) {
  if (habit.is_patient) {
    if (now - habit.since > kPatientTime) end_patience();
    return;
  }
  if (habit.is_barred || ++habit.sleeps < kSleepsInBurst) return;
  habit.sleeps = 0;
  const bool was_burst = now - std::exchange(habit.since, now) < kLongestBurst;
  habit.is_patient = was_burst && change_policy(SCHED_OTHER, SCHED_BATCH);
}

void end_patience() {
  if (std::exchange(habit.is_patient, false)) change_policy(SCHED_BATCH, SCHED_OTHER);
}

void allow_patience(bool is_allowed) {
  habit.is_barred = !is_allowed;
  if (habit.is_barred) end_patience();
}

}  // namespace cojvm::dsm

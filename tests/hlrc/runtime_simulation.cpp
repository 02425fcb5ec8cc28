#include "tests/hlrc/runtime_simulation.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "tests/hlrc/runtime_program.hpp"

// Each run has a process of its own, so that a failed check or a deadlock needs no unwinding through the runtime.

namespace cojvm::test {
namespace {

constexpr unsigned kSecondsPerRun = 120;

[[noreturn]] void run_child(std::uint64_t seed, Defect defect, Tallies& tallies) {
  prctl(PR_SET_DUMPABLE, 0);
  alarm(kSecondsPerRun);  // A thread that waits under a lock would hang the whole process.
  Dice dice(seed);
  const std::uint16_t nodes = dice.chance(10) ? 5 + dice.below(8) : 2 + dice.below(3);
  World world(dice, nodes, defect, tallies);
  Program program(world);
  stop_on_violation([&] { world.run([&] { return program.has_ended(); }); });
  std::_Exit(0);
}

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer;
  for (ssize_t size = 0; (size = read(descriptor, buffer.data(), buffer.size())) > 0;) text.append(buffer.data(), size);
  return text;
}

}  // namespace

RuntimeOutcome simulate_runtime(std::uint64_t seed, Defect defect) {
  void* shared = mmap(nullptr, sizeof(Tallies), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  std::array<int, 2> errors{};
  COJVM_CHECK(shared != MAP_FAILED && pipe(errors.data()) == 0, "cannot prepare a run");
  Tallies& tallies = *static_cast<Tallies*>(shared);
  std::fflush(nullptr);
  const pid_t child = fork();
  COJVM_CHECK(child >= 0, "cannot start a run");
  if (child == 0) {
    dup2(errors[1], STDERR_FILENO);
    run_child(seed, defect, tallies);
  }
  close(errors[1]);
  const std::string said = read_to_end(errors[0]);
  close(errors[0]);
  int status = 0;
  waitpid(child, &status, 0);

  RuntimeOutcome outcome{.tallies = tallies};
  munmap(shared, sizeof(Tallies));
  if (status != 0) outcome.violation = fmt::format("{}(wait status {})", said, status);
  return outcome;
}

}  // namespace cojvm::test

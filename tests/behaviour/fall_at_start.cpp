// Preloaded into a job. The node FALLING_NODE raises FALLING_SIGNAL at the FALLING_STEP of its start.

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string_view>

namespace {

const char* variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void reach(std::string_view step) {
  if (step != variable("FALLING_STEP")) return;
  if (std::string_view(variable("OMPI_COMM_WORLD_RANK")) != variable("FALLING_NODE")) return;
  unsetenv("FALLING_STEP");
  std::raise(std::atoi(variable("FALLING_SIGNAL")));
}

[[gnu::constructor]] void on_load() { reach("loading"); }

}  // namespace

// The other side has accepted the connection, and waits for its first words.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" [[gnu::visibility("default")]] int connect(int socket, const sockaddr* address, socklen_t size) {
  const int result = static_cast<int>(syscall(SYS_connect, socket, address, size));
  if (result == 0) reach(address->sa_family == AF_UNIX ? "launcher" : "mpirun");
  return result;
}

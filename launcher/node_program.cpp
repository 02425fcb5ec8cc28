// cojvm-node: takes the run over from cojvm-launch, and enters libjvm.so.

#include <mpi.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "launcher/handover.hpp"
#include "launcher/node_main.hpp"

namespace cojvm::launcher {
namespace {

int connect_to_launcher(std::string_view name) {
  const int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_un address = socket_address(name);
  if (connect(link, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 && trusted_peer(link))
    return link;
  close(link);
  return -1;
}

// The launcher closes the link to end the job, and so does its death. The status is zero so that mpirun reports the
// node that failed first.
void exit_when_closed(int link) {
  std::thread([link] {
    char byte = 0;
    while (read(link, &byte, 1) < 0 && errno == EINTR) {
    }
    std::_Exit(0);
  }).detach();
}

Handover take_over_from(int link, int rank) {
  std::optional<Descriptors> descriptors;
  if (send(link, &rank, sizeof(rank), MSG_NOSIGNAL) == sizeof(rank)) descriptors = receive_descriptors(link);
  if (!descriptors) base::fatal("node {} lost contact with cojvm-launch", rank);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (rank == 0 || stream == STDERR_FILENO) dup2((*descriptors)[stream], stream);
    close((*descriptors)[stream]);
  }
  exit_when_closed(link);
  return read_from_file(descriptors->back());
}

base::Options broadcast(const base::Options& options) {
  base::Bytes bytes = encode({.options = options});
  int size = static_cast<int>(bytes.size());
  MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);
  bytes.resize(size);
  MPI_Bcast(bytes.data(), size, MPI_BYTE, 0, MPI_COMM_WORLD);
  return decode(bytes).options;
}

/// The old environment stays intact, since a thread of MPI's may be reading it.
void adopt_environment(std::vector<std::string> environment) {
  static std::vector<std::string> variables = std::move(environment);
  static std::vector<char*> pointers = c_strings(variables);
  environ = pointers.data();
}

base::Options join_job(std::string_view socket_name) {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int link = connect_to_launcher(socket_name);
  if (link < 0 && rank == 0) base::fatal("the first host must be the one on which cojvm-launch runs");
  Handover handover = link < 0 ? Handover{} : take_over_from(link, rank);
  base::Options options = broadcast(handover.options);
  options.launcher_socket = link;
  if (link >= 0) adopt_environment(std::move(handover.environment));
  return options;
}

base::Options run_alone(int file) {
  Handover handover = read_from_file(file);
  adopt_environment(std::move(handover.environment));
  return handover.options;
}

}  // namespace
}  // namespace cojvm::launcher

int main(int argc, char** argv) {
  using namespace cojvm::launcher;
  if (argc == 3 && argv[1] == kFileFlag) run_node(run_alone(std::atoi(argv[2])));
  if (argc == 3 && argv[1] == kSocketFlag) run_node(join_job(argv[2]));
  cojvm::base::fatal("cojvm-node is started by cojvm-launch");
}

#include "launcher/node/joining.hpp"

#include <mpi.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "launcher/handover.hpp"
#include "launcher/job_signals.hpp"
#include "launcher/node/identity.hpp"
#include "launcher/node/reporter.hpp"
#include "vm/jdk/relayed_signals.hpp"

namespace cojvm::launcher {
namespace {

/// Known before MPI_Init, which waits for all nodes.
int own_rank() {
  const char* rank = std::getenv("OMPI_COMM_WORLD_RANK");
  if (rank == nullptr) base::fatal("several nodes need the mpirun of Open MPI 4 or 5; install Debian's openmpi-bin");
  return std::atoi(rank);
}

int connect_to_launcher(std::string_view name) {
  const int link = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_un address = socket_address(name);
  if (connect(link, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 && is_same_user(link))
    return link;
  close(link);
  return -1;
}

// The launcher closes the link to end the job, and so does its death. The status is zero so that mpirun blames no one.
void obey_launcher(int link) {
  std::thread([link] {
    for (RelayedSignal signal{};;) {
      const ssize_t size = recv(link, &signal, sizeof(signal), MSG_WAITALL);
      if (size == sizeof(signal)) {
        vm::jdk::take_relayed_signal(signal.number, signal.witness);
      } else if (size >= 0 || errno != EINTR) {
        break;
      }
    }
    std::_Exit(0);
  }).detach();
}

Handover take_over_from(int link, int rank) {
  std::optional<Descriptors> descriptors;
  if (send(link, &rank, sizeof(rank), MSG_NOSIGNAL) == sizeof(rank)) descriptors = receive_descriptors(link);
  if (!descriptors) base::fatal("it lost contact with cojvm-launch");
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (rank == 0 || stream == STDERR_FILENO) dup2((*descriptors)[stream], stream);
    close((*descriptors)[stream]);
  }
  obey_launcher(link);
  return read_from_file(descriptors->back());
}

/// Returns the first node's bytes.
template <typename Bytes>
Bytes broadcast(Bytes bytes) {
  int size = static_cast<int>(bytes.size());
  MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);
  bytes.resize(size);
  MPI_Bcast(bytes.data(), size, MPI_BYTE, 0, MPI_COMM_WORLD);
  return bytes;
}

void require_same(std::string_view what, const std::string& own) {
  const std::string first = broadcast(own);
  if (own != first) base::fatal("its {} is {}, but node 0 has {}: install the same on every host", what, own, first);
}

/// The old environment stays intact, since a thread of MPI's may be reading it.
void adopt_environment(std::vector<std::string> environment) {
  static std::vector<std::string> variables = std::move(environment);
  static std::vector<char*> pointers = c_strings(variables);
  environ = pointers.data();
}

}  // namespace

base::Options join_job(std::string_view socket_name) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  unsetenv("OMPI_MCA_state_base_verbose");  // It is meant for mpirun.
  const int rank = own_rank();
  start_reporting(static_cast<NodeId>(rank));
  MPI_Init(nullptr, nullptr);
  const int link = connect_to_launcher(socket_name);
  if (link < 0 && rank == 0) {
    base::fatal("cojvm-launch must run on this, the first host; under Slurm, start it from an sbatch script");
  }
  // The launcher passes mpirun's standard output on, and takes its standard error for mpirun's own words.
  if (link < 0) dup2(STDOUT_FILENO, STDERR_FILENO);
  Handover handover = link < 0 ? Handover{} : take_over_from(link, rank);

  require_same("build of CoJVM", build_identity());
  base::Options options = decode(broadcast(encode({.options = handover.options}))).options;
  require_same("JDK at " + options.java_home, jdk_identity(options.java_home));
  options.launcher_socket = link;
  if (link >= 0) adopt_environment(std::move(handover.environment));
  return options;
}

base::Options run_alone(int handover_file) {
  Handover handover = read_from_file(handover_file);
  adopt_environment(std::move(handover.environment));
  return handover.options;
}

}  // namespace cojvm::launcher

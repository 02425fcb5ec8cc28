// Preloaded into the mpirun of a one-host job. Open MPI listens on every interface, whatever oob_tcp_if_include says,
// and has no setting against that.

#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
extern "C" [[gnu::visibility("default")]] int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  sockaddr_in v4{};
  sockaddr_in6 v6{};
  if (address->sa_family == AF_INET && size >= sizeof(v4)) {
    std::memcpy(&v4, address, size = sizeof(v4));
    v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address = reinterpret_cast<const sockaddr*>(&v4);
  } else if (address->sa_family == AF_INET6 && size >= sizeof(v6)) {
    std::memcpy(&v6, address, size = sizeof(v6));
    v6.sin6_addr = in6addr_loopback;
    address = reinterpret_cast<const sockaddr*>(&v6);
  }
  return static_cast<int>(syscall(SYS_bind, socket, address, size));
}

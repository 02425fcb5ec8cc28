#include "dsm/gate.hpp"

#include <dlfcn.h>
#include <poll.h>
#include <sys/stat.h>
#include <ucs/type/status.h>

#include <atomic>
#include <cerrno>

#include "base/check.hpp"
#include "dsm/doorman.hpp"

#pragma GCC visibility push(default)
extern "C" {
ucs_status_t ucs_socket_connect(int socket, const sockaddr* address);
ucs_status_t ucs_socket_accept(int listener, sockaddr* address, socklen_t* address_bytes, int* socket);
ucs_status_t ucs_sysv_alloc(std::size_t* size, std::size_t max_size, void** address, int flags, const char* name,
                            int* segment);
}
#pragma GCC visibility pop

namespace {

using cojvm::dsm::Doorman;

/// Null while the gate is open.
std::atomic<Doorman*> doorman;

template <typename Function>
Function* original(const char* name) {
  void* function = dlsym(RTLD_NEXT, name);
  if (function == nullptr) cojvm::base::fatal("this UCX has no {}, so other users could not be kept out", name);
  return reinterpret_cast<Function*>(function);
}

struct Originals {
  decltype(&ucs_socket_connect) connect = original<decltype(ucs_socket_connect)>("ucs_socket_connect");
  decltype(&ucs_socket_accept) accept = original<decltype(ucs_socket_accept)>("ucs_socket_accept");
  decltype(&ucs_sysv_alloc) allocate = original<decltype(ucs_sysv_alloc)>("ucs_sysv_alloc");
};

const Originals& originals() {
  static const Originals kOriginals;
  return kOriginals;
}

}  // namespace

void cojvm::dsm::close_gate(const JobSecret& secret) {
  originals();
  doorman = new Doorman(secret.for_connections);
}

// A new socket has room for the password. If the connection has failed, UCX finds that out for itself.
ucs_status_t ucs_socket_connect(int socket, const sockaddr* address) {
  const ucs_status_t status = originals().connect(socket, address);
  if (doorman == nullptr || (status != UCS_OK && status != UCS_INPROGRESS)) return status;
  for (pollfd connected{socket, POLLOUT}; poll(&connected, 1, -1) < 0 && errno == EINTR;) {
  }
  const Doorman::Password& password = doorman.load()->password();
  send(socket, password.data(), password.size(), MSG_NOSIGNAL);
  return status;
}

ucs_status_t ucs_socket_accept(int listener, sockaddr* address, socklen_t* address_bytes, int* socket) {
  if (doorman == nullptr) return originals().accept(listener, address, address_bytes, socket);
  if (const std::optional<int> admitted = doorman.load()->take_admitted(listener)) {
    *socket = *admitted;
    getpeername(*socket, address, address_bytes);
    return UCS_OK;
  }
  int visitor = -1;
  const ucs_status_t status = originals().accept(listener, address, address_bytes, &visitor);
  if (status != UCS_OK) return status;
  doorman.load()->question(listener, visitor);
  return UCS_ERR_NO_PROGRESS;
}

ucs_status_t ucs_sysv_alloc(std::size_t* size, std::size_t max_size, void** address, int flags, const char* name,
                            int* segment) {
  return originals().allocate(size, max_size, address, flags & ~(S_IRWXG | S_IRWXO), name, segment);
}

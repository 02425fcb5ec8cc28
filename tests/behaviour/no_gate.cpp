// Preloaded into a job, to stand for RDMA, where there are no connections to gate: UCX's own functions are used.

#include <dlfcn.h>

namespace {

template <typename... Arguments>
int call_ucx(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libucs.so.0", RTLD_LAZY), name))(arguments...);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int ucs_socket_connect(int socket, const void* address) {
  return call_ucx("ucs_socket_connect", socket, address);
}

extern "C" [[gnu::visibility("default")]] int ucs_socket_accept(int listener, void* address, void* size, int* socket) {
  return call_ucx("ucs_socket_accept", listener, address, size, socket);
}

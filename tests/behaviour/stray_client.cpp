// stray_client wrong|none [PORT] behaves like a node of another job, with a wrong secret or with none: through UCX it
// sends one message in CoJVM's form to that port on loopback. It prints "taken" if the UCX there has taken the message,
// and else "refused". Without a port it sends to itself, which shows that nothing else is wrong with the message.

#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <string_view>

#include "dsm/gate.hpp"
#include "dsm/transport.hpp"

namespace {

using cojvm::dsm::Transport;

void require(ucs_status_t status) {
  if (status != UCS_OK) cojvm::base::fatal("UCX failed: {}", ucs_status_string(status));
}

ucp_worker_h create_worker() {
  const ucp_params_t parameters{.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_AM | UCP_FEATURE_RMA};
  ucp_context_h context = nullptr;
  require(ucp_init(&parameters, nullptr, &context));
  const ucp_worker_params_t defaults{};
  ucp_worker_h worker = nullptr;
  require(ucp_worker_create(context, &defaults, &worker));
  const ucp_am_handler_param_t handler{.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB,
                                       .id = Transport::kMessageId,
                                       .cb = [](auto...) { return UCS_OK; }};
  require(ucp_worker_set_am_recv_handler(worker, &handler));
  return worker;
}

/// Of this process's first listener, in network order.
in_port_t own_port() {
  for (int socket = 0; socket < FD_SETSIZE; ++socket) {
    int listens = 0;
    socklen_t size = sizeof(listens);
    if (getsockopt(socket, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0 || listens == 0) continue;
    sockaddr_in address{};
    size = sizeof(address);
    getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
    return address.sin_port;
  }
  cojvm::base::fatal("UCX does not listen");
}

/// The worker's own address, with the port replaced. The port is its last field.
cojvm::base::Bytes address_like(ucp_worker_h worker, in_port_t port) {
  ucp_address_t* address = nullptr;
  std::size_t size = 0;
  require(ucp_worker_get_address(worker, &address, &size));
  cojvm::base::Bytes bytes(size);
  std::memcpy(bytes.data(), address, size);
  const auto place = std::ranges::find_end(bytes, std::bit_cast<std::array<std::uint8_t, 2>>(own_port()));
  if (place.empty()) cojvm::base::fatal("UCX's address has no port");
  std::memcpy(place.data(), &port, sizeof(port));
  return bytes;
}

}  // namespace

int main(int argc, char** argv) {
  setenv("UCX_TLS", "tcp", 1);
  setenv("UCX_NET_DEVICES", "lo", 1);
  const auto secret = cojvm::dsm::JobSecret::generate();
  if (argc > 1 && std::string_view(argv[1]) == "wrong") cojvm::dsm::close_gate(secret);
  ucp_worker_h stand_in = create_worker();
  const cojvm::base::Bytes address = address_like(stand_in, argc > 2 ? htons(std::atoi(argv[2])) : own_port());

  ucp_worker_h worker = create_worker();
  const ucp_ep_params_t parameters{.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                   .address = reinterpret_cast<const ucp_address_t*>(address.data()),
                                   .err_handler = {.cb = [](void*, ucp_ep_h, ucs_status_t) {}}};
  ucp_ep_h endpoint = nullptr;
  ucs_status_t status = ucp_ep_create(worker, &parameters, &endpoint);
  const auto finish = [&](ucs_status_ptr_t request) {
    if (!UCS_PTR_IS_PTR(request)) return UCS_PTR_STATUS(request);
    while (ucp_request_check_status(request) == UCS_INPROGRESS) {
      if (ucp_worker_progress(worker) + ucp_worker_progress(stand_in) == 0) usleep(1000);
    }
    return ucp_request_check_status(request);
  };

  // No job has this node, so one that believed the message would stop.
  const Transport::Header header{.password = secret.for_messages, .from = cojvm::kMaxNodes};
  const ucp_request_param_t defaults{};
  if (status == UCS_OK) {
    status = finish(ucp_am_send_nbx(endpoint, Transport::kMessageId, &header, sizeof(header), "", 1, &defaults));
  }
  if (status == UCS_OK) status = finish(ucp_ep_flush_nbx(endpoint, &defaults));
  fmt::print("{}\n", status == UCS_OK ? "taken" : "refused");
  std::fflush(stdout);
  std::_Exit(0);
}

#include "dsm/transport.hpp"

#include <ucs/config/global_opts.h>

#include <cstdlib>
#include <iterator>
#include <memory>
#include <thread>

#include "dsm/gate.hpp"

namespace cojvm::dsm {
namespace {

void require(ucs_status_t status, std::string_view step) {
  if (status != UCS_OK) base::fatal("UCX cannot {}: {}", step, ucs_status_string(status));
}

void set_unless_user_did(ucp_config_t* config, const std::string& name, const char* value) {
  if (std::getenv(("UCX_" + name).c_str()) == nullptr)
    require(ucp_config_modify(config, name.c_str(), value), "be set up");
}

ucp_context_h open_context(bool several_hosts) {
  ucp_config_t* config = nullptr;
  require(ucp_config_read(nullptr, nullptr, &config), "read its settings");
  // Not "posix", whose files in /dev/shm outlive a node that is killed as it starts.
  set_unless_user_did(config, "TLS", several_hosts ? "^posix" : "sysv,cma,knem,xpmem,self");
  if (!several_hosts) {
    if (std::getenv("UCX_TLS") == nullptr) set_unless_user_did(config, "WARN_INVALID_CONFIG", "n");
    set_unless_user_did(config, "NET_DEVICES", "lo");
    // A rendezvous saves a copy, but its acknowledgement wakes the sender again.
    set_unless_user_did(config, "RNDV_THRESH", "96k");
  }
  const ucp_params_t parameters{.field_mask = UCP_PARAM_FIELD_FEATURES,
                                .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP};
  ucp_context_h context = nullptr;
  require(ucp_init(&parameters, config, &context), "start");
  ucp_config_release(config);
  return context;
}

}  // namespace

Transport::Transport(const WireUp& wire_up, bool several_hosts)
    : self_(wire_up.self()), secret_(wire_up.agree_on_secret()) {
  close_gate(secret_);
  context_ = open_context(several_hosts);
  const ucp_worker_params_t worker{.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                   .thread_mode = UCS_THREAD_MODE_SERIALIZED};
  require(ucp_worker_create(context_, &worker, &worker_), "create a worker");
  require(ucp_worker_get_efd(worker_, &event_descriptor_), "wait for events");
  const ucp_am_handler_param_t handler{.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                                                     UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                       .id = kMessageId,
                                       .flags = UCP_AM_FLAG_WHOLE_MSG,
                                       .cb = on_message,
                                       .arg = this};
  require(ucp_worker_set_am_recv_handler(worker_, &handler), "receive active messages");

  ucp_address_t* address = nullptr;
  std::size_t address_bytes = 0;
  require(ucp_worker_get_address(worker_, &address, &address_bytes), "tell its address");
  const std::vector<base::Bytes> addresses = wire_up.gather({reinterpret_cast<std::uint8_t*>(address), address_bytes});
  ucp_worker_release_address(worker_, address);

  peers_.resize(addresses.size());
  for (std::size_t node = 0; node < addresses.size(); ++node) {
    if (node == raw(self_)) continue;
    // Without an error handler, UCX aborts when a peer dies in a transfer. With one, the transfer fails.
    const ucp_ep_params_t endpoint{.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLER,
                                   .address = reinterpret_cast<const ucp_address_t*>(addresses[node].data()),
                                   .err_handler = {.cb = [](void*, ucp_ep_h, ucs_status_t) {}}};
    require(ucp_ep_create(worker_, &endpoint, &peers_[node].endpoint), fmt::format("reach node {}", node));
  }
}

Transport::~Transport() {
  ucp_worker_destroy(worker_);
  ucp_cleanup(context_);
}

void Transport::send(NodeId to, const ClusterClock::Reading& now, base::Bytes bytes) {
  Peer& peer = peers_[raw(to)];
  const Header header{secret_.for_messages, peer.sent++, raw(self_), now};
  auto transfer = std::make_unique<Transfer<base::Bytes>>(*this, header, std::move(bytes));
  ucp_request_param_t parameters{.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA};
  parameters.cb.send = on_sent;
  parameters.user_data = transfer.get();
  ucs_status_ptr_t request = ucp_am_send_nbx(peer.endpoint, kMessageId, &transfer->header, sizeof(Header),
                                             transfer->content.data(), transfer->content.size(), &parameters);
  if (!UCS_PTR_IS_PTR(request)) return check_transfer(UCS_PTR_STATUS(request));
  ++transfers_;
  std::ignore = transfer.release();  // To on_sent.
}

void Transport::on_sent(void* request, ucs_status_t status, void* transfer) {
  const std::unique_ptr<Transfer<base::Bytes>> done(static_cast<Transfer<base::Bytes>*>(transfer));
  done->transport.check_transfer(status);
  --done->transport.transfers_;
  ucp_request_free(request);
}

ucs_status_t Transport::on_message(void* self, const void* header, std::size_t header_bytes, void* data,
                                   std::size_t size, const ucp_am_recv_param_t* attributes) {
  auto& transport = *static_cast<Transport*>(self);
  if (header_bytes != sizeof(Header)) return UCS_OK;
  const auto parsed = base::WireReader({static_cast<const std::uint8_t*>(header), header_bytes}).get<Header>();
  if (parsed.password != transport.secret_.for_messages) return UCS_OK;
  COJVM_CHECK(parsed.from < transport.peers_.size(), "a message from node {}, which does not exist", +parsed.from);
  if ((attributes->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0) {
    transport.pull(parsed, data, size);
  } else {
    Buffer buffer(size);
    std::memcpy(buffer.bytes.get(), data, size);
    transport.accept(parsed, std::move(buffer));
  }
  return UCS_OK;
}

void Transport::pull(const Header& header, void* descriptor, std::size_t size) {
  auto transfer = std::make_unique<Transfer<Buffer>>(*this, header, Buffer(size));
  ucp_request_param_t parameters{.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA};
  parameters.cb.recv_am = on_pulled;
  parameters.user_data = transfer.get();
  ucs_status_ptr_t request =
      ucp_am_recv_data_nbx(worker_, descriptor, transfer->content.bytes.get(), size, &parameters);
  if (!UCS_PTR_IS_PTR(request)) {
    check_transfer(UCS_PTR_STATUS(request));
    return accept(header, std::move(transfer->content));
  }
  ++transfers_;
  std::ignore = transfer.release();  // To on_pulled.
}

void Transport::on_pulled(void* request, ucs_status_t status, std::size_t /*size*/, void* transfer) {
  const std::unique_ptr<Transfer<Buffer>> done(static_cast<Transfer<Buffer>*>(transfer));
  done->transport.check_transfer(status);
  --done->transport.transfers_;
  if (status == UCS_OK) done->transport.accept(done->header, std::move(done->content));
  ucp_request_free(request);
}

void Transport::accept(const Header& header, Buffer buffer) {
  Peer& peer = peers_[header.from];
  peer.early.emplace(header.sequence, Message{static_cast<NodeId>(header.from), header.sent_at, std::move(buffer)});
  for (; !peer.early.empty() && peer.early.begin()->first == peer.received; ++peer.received) {
    arrived_.push_back(std::move(peer.early.extract(peer.early.begin()).mapped()));
  }
}

bool Transport::progress(std::vector<Message>& arrived) {
  const bool active = ucp_worker_progress(worker_) != 0 || !arrived_.empty();
  std::ranges::move(arrived_, std::back_inserter(arrived));
  arrived_.clear();
  return active;
}

bool Transport::arm() {
  const ucs_status_t status = ucp_worker_arm(worker_);
  if (status != UCS_ERR_BUSY) require(status, "wait for events");
  return status == UCS_OK;
}

void Transport::expect_disconnects() {
  expects_disconnects_ = true;
  ucs_global_opts_set_value("LOG_LEVEL", "fatal");
}

void Transport::check_transfer(ucs_status_t status) const {
  if (status != UCS_OK && !expects_disconnects_) {
    // If the other node has died, that ends the job meanwhile, and is the better explanation.
    std::this_thread::sleep_for(std::chrono::seconds(3));
    base::fatal("it lost contact with another node: {}", ucs_status_string(status));
  }
}

}  // namespace cojvm::dsm

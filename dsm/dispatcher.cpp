#include "dsm/dispatcher.hpp"

namespace cojvm::dsm {

void Dispatcher::set_handler(Channel channel, InFaultHandler safety, Handler handler) {
  registrations_[raw(channel)] = {safety, std::move(handler)};
}

void Dispatcher::add(NodeId from, base::ByteView payload) {
  COJVM_CHECK(!payload.empty() && payload.back() < kChannels, "node {} sent a message on no channel", raw(from));
  waiting_.push_back({from, Channel{payload.back()}, base::Bytes(payload.begin(), payload.end() - 1)});
}

bool Dispatcher::run(Place place) {
  const std::size_t count_before = waiting_.size();
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const Delivery& delivery = waiting_.front();
    const auto& [safety, handler] = registrations_[raw(delivery.channel)];
    if (place == Place::fault_handler && safety == InFaultHandler::unsafe) break;
    COJVM_CHECK(handler, "channel {} has no handler", raw(delivery.channel));
    handler(delivery.from, delivery.payload);
  }
  return waiting_.size() != count_before;
}

}  // namespace cojvm::dsm

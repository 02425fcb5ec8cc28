#pragma once

#include <array>
#include <deque>

#include "dsm/messenger.hpp"

namespace cojvm::dsm {

/// Where the thread is that would run a handler.
enum class Place : std::uint8_t { ordinary_code, fault_handler };

/// The channels' handlers, and the messages that wait for them. Calls must not overlap.
class Dispatcher {
 public:
  void set_handler(Channel channel, InFaultHandler safety, Handler handler);
  /// The payload's last byte is its Channel.
  void add(NodeId from, base::ByteView payload);
  bool is_empty() const { return waiting_.empty(); }
  /// Handles messages in their order, up to the first whose handler may not run at `place`. False if that was none.
  bool run(Place place);

 private:
  struct Registration {
    InFaultHandler safety = InFaultHandler::unsafe;
    Handler handler;
  };
  struct Delivery {
    NodeId from;
    Channel channel;
    base::Bytes payload;
  };

  std::array<Registration, kChannels> registrations_;
  std::deque<Delivery> waiting_;
};

}  // namespace cojvm::dsm

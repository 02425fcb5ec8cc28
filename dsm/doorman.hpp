#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

namespace cojvm::dsm {

/// Holds accepted connections until they have sent a password, and closes those that send anything else. It waits on a
/// thread of its own, so a silent visitor holds nobody up. Once it has had a visitor, it must last for ever.
class Doorman {
 public:
  using Password = std::array<std::uint8_t, 32>;

  explicit Doorman(const Password& password) : password_(password) {}

  const Password& password() const { return password_; }

  /// Takes over a socket that `listener` has accepted. If it is admitted, the listener turns readable.
  void question(int listener, int socket);
  /// A socket whose next byte is the first after the password.
  std::optional<int> take_admitted(int listener);

 private:
  struct Visitor {
    int listener;
    int socket;
    Password answer{};
    std::size_t answered = 0;
  };

  [[noreturn]] void keep_watch();
  /// False if more is to come.
  bool hear_out(Visitor& visitor);
  void admit(const Visitor& visitor);

  const Password password_;
  std::mutex mutex_;
  int bell_ = -1;  ///< Tells the thread of arrivals.
  std::deque<Visitor> arrivals_;
  std::multimap<int, int> admitted_;  ///< By listener.
};

}  // namespace cojvm::dsm

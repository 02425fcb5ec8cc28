#include "dsm/doorman.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

#include "base/check.hpp"

namespace cojvm::dsm {
namespace {

/// Silent visitors must not use up the node's descriptors. A real peer answers at once, so the oldest have to go.
constexpr std::size_t kMostWaiting = 256;

/// Takes the same time wherever they differ.
bool are_equal(const Doorman::Password& first, const Doorman::Password& second) {
  volatile std::uint8_t difference = 0;
  for (std::size_t index = 0; index < first.size(); ++index) difference = difference | (first[index] ^ second[index]);
  return difference == 0;
}

/// The listener's owner calls only when it is readable. This empty connection makes it so.
void knock(int listener) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof(storage);
  if (getsockname(listener, address, &size) != 0) return;
  const int knocker = socket(storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  while (connect(knocker, address, size) != 0 && errno == EINTR) {
  }
  close(knocker);
}

}  // namespace

void Doorman::question(int listener, int socket) {
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  const std::lock_guard lock(mutex_);
  if (bell_ < 0) {
    bell_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (bell_ < 0) base::fatal("cannot wait for other nodes' connections: {}", std::strerror(errno));
    std::thread([this] { keep_watch(); }).detach();
  }
  arrivals_.push_back({listener, socket});
  eventfd_write(bell_, 1);
}

std::optional<int> Doorman::take_admitted(int listener) {
  const std::lock_guard lock(mutex_);
  const auto found = admitted_.find(listener);
  if (found == admitted_.end()) return std::nullopt;
  return admitted_.extract(found).mapped();
}

void Doorman::keep_watch() {
  for (std::deque<Visitor> waiting;;) {
    std::vector<pollfd> watched{{bell_, POLLIN}};
    for (const Visitor& visitor : waiting) watched.push_back({visitor.socket, POLLIN});
    poll(watched.data(), watched.size(), -1);

    std::deque<Visitor> visitors = std::exchange(waiting, {});
    if (eventfd_t rings = 0; eventfd_read(bell_, &rings) == 0) {
      const std::lock_guard lock(mutex_);
      visitors.insert(visitors.end(), arrivals_.begin(), arrivals_.end());
      arrivals_.clear();
    }
    for (Visitor& visitor : visitors) {
      if (!hear_out(visitor)) waiting.push_back(visitor);
    }
    for (; waiting.size() > kMostWaiting; waiting.pop_front()) close(waiting.front().socket);
  }
}

bool Doorman::hear_out(Visitor& visitor) {
  const std::size_t missing = visitor.answer.size() - visitor.answered;
  const ssize_t received = recv(visitor.socket, &visitor.answer[visitor.answered], missing, MSG_DONTWAIT);
  if (received < 0 && (errno == EAGAIN || errno == EINTR)) return false;
  if (received > 0 && std::cmp_less(received, missing)) {
    visitor.answered += received;
    return false;
  }
  if (received > 0 && are_equal(visitor.answer, password_)) {
    admit(visitor);
  } else {
    close(visitor.socket);
  }
  return true;
}

void Doorman::admit(const Visitor& visitor) {
  std::unique_lock lock(mutex_);
  admitted_.emplace(visitor.listener, visitor.socket);
  lock.unlock();
  knock(visitor.listener);
}

}  // namespace cojvm::dsm

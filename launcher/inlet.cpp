#include "launcher/inlet.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <utility>

#include "base/check.hpp"

namespace cojvm::launcher {

Inlet::Inlet() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) base::fatal("cannot make a pipe: {}", std::strerror(errno));
  read_end_ = ends[0];
  write_end_ = ends[1];
  fcntl(read_end_, F_SETFL, O_NONBLOCK);
}

Inlet::~Inlet() {
  for (const int end : {read_end_, write_end_}) {
    if (end >= 0) close(end);
  }
}

void Inlet::connect_in_child(int stream) const { dup2(write_end_, stream); }
void Inlet::connect_in_parent() { close(std::exchange(write_end_, -1)); }

std::string Inlet::take() {
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; read_end_ >= 0 && (size = read(read_end_, piece.data(), piece.size())) >= 0;) {
    text.append(piece.data(), size);
    if (size == 0) close(std::exchange(read_end_, -1));
  }
  return text;
}

}  // namespace cojvm::launcher

#include "dsm/doorman.hpp"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

namespace cojvm::dsm {
namespace {

class Door : public testing::Test {
 protected:
  Door() {
    sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(bind(listener, reinterpret_cast<sockaddr*>(&loopback), sizeof(loopback)), 0);
    EXPECT_EQ(listen(listener, 1), 0);
  }

  /// Returns the visitor's end.
  int visit() {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    doorman.question(listener, ends[0]);
    return ends[1];
  }

  static void say(int visitor, const std::string& text) {
    EXPECT_EQ(write(visitor, text.data(), text.size()), std::ssize(text));
  }
  static int next_byte(int socket) {
    char byte = 0;
    return read(socket, &byte, 1) == 1 ? byte : EOF;
  }

  const std::string password = "0123456789abcdefghijklmnopqrstu";
  const std::string whole_password = password + '!';
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  Doorman& doorman = *new Doorman([&] {
    Doorman::Password bytes{};
    std::ranges::copy(whole_password, bytes.begin());
    return bytes;
  }());
};

TEST_F(Door, OpensToThePasswordInPiecesWhileOthersKeepSilent) {
  visit();
  const int peer = visit();
  say(peer, password);
  const int stranger = visit();
  say(stranger, password + '?');
  EXPECT_EQ(next_byte(stranger), EOF);
  EXPECT_FALSE(doorman.take_admitted(listener));

  say(peer, "!x");
  pollfd knocked{listener, POLLIN};
  ASSERT_EQ(poll(&knocked, 1, -1), 1);
  EXPECT_EQ(next_byte(doorman.take_admitted(listener).value()), 'x');
  EXPECT_FALSE(doorman.take_admitted(listener));
}

TEST_F(Door, KeepsOnlySoManyWaiting) {
  const int first = visit();
  for (int others = 0; others < 256; ++others) visit();
  EXPECT_EQ(next_byte(first), EOF);
}

}  // namespace
}  // namespace cojvm::dsm

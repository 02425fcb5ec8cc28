#include "launcher/handover.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "launcher/option_table.hpp"

namespace cojvm::base {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AssertionRule, scope, enabled)

// Its modes travel as one value, whichever there are.
void to_json(nlohmann::json& json, const StressOptions& stress) {
  json = std::bit_cast<std::array<bool, sizeof(stress)>>(stress);
}
void from_json(const nlohmann::json& json, StressOptions& stress) {
  stress = std::bit_cast<StressOptions>(json.get<std::array<bool, sizeof(stress)>>());
}

}  // namespace cojvm::base

namespace cojvm::launcher {
namespace {

/// Calls `visit` with each field that the nodes get, always in the same order.
void for_each_field(Handover& handover, const auto& visit) {
  LauncherChoices unused;
  const auto visit_field = [&]<typename Pointer>(Pointer field) {
    if constexpr (std::is_pointer_v<Pointer>) visit(*field);
  };
  for (const Option& option : option_table(handover.options, unused)) std::visit(visit_field, option.field);
  visit(handover.environment);
}

struct DescriptorMessage {
  DescriptorMessage() = default;
  DescriptorMessage(const DescriptorMessage&) = delete;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(Descriptors))]{};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof(control)};
};

}  // namespace

// MessagePack, because arguments need not be valid UTF-8.
base::Bytes encode(Handover handover) {
  nlohmann::json fields = nlohmann::json::array();
  for_each_field(handover, [&](const auto& field) { fields.emplace_back(field); });
  return nlohmann::json::to_msgpack(fields);
}

Handover decode(base::ByteView bytes) {
  const nlohmann::json fields = nlohmann::json::from_msgpack(bytes.begin(), bytes.end());
  Handover handover;
  std::size_t next = 0;
  for_each_field(handover, [&](auto& field) { fields.at(next++).get_to(field); });
  return handover;
}

int write_to_file(const Handover& handover) {
  const base::Bytes bytes = encode(handover);
  const int file = memfd_create("cojvm-handover", 0);
  if (file < 0 || write(file, bytes.data(), bytes.size()) != std::ssize(bytes)) {
    base::fatal("cannot pass the options on: {}", std::strerror(errno));
  }
  return file;
}

Handover read_from_file(int file) {
  struct stat status{};
  base::Bytes bytes(fstat(file, &status) == 0 ? status.st_size : 0);
  if (pread(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    base::fatal("cannot read the launcher's options: {}", std::strerror(errno));
  }
  close(file);
  return decode(bytes);
}

bool send_descriptors(int socket, const Descriptors& descriptors) {
  DescriptorMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof(descriptors));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), descriptors.data(), sizeof(descriptors));
  return sendmsg(socket, &message.header, MSG_NOSIGNAL) == 1;
}

std::optional<Descriptors> receive_descriptors(int socket) {
  DescriptorMessage message;
  if (recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) != 1) return std::nullopt;
  const cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  if (rights == nullptr || rights->cmsg_len != CMSG_LEN(sizeof(Descriptors))) return std::nullopt;
  Descriptors descriptors;
  std::memcpy(descriptors.data(), CMSG_DATA(rights), sizeof(descriptors));
  return descriptors;
}

sockaddr_un socket_address(std::string_view name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  return address;
}

bool is_same_user(int socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace cojvm::launcher

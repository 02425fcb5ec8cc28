#include "launcher/handover.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>

namespace cojvm::base {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(AssertionRule, scope, enabled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(StressOptions, collect_often, compile_at_once, tiny_page_cache, delay_messages,
                                   simulated_gpu)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Options, nodes, several_hosts, java_home, launch_mode, main, arguments, class_path,
                                   api_jar, properties, vm_arguments, assertions, system_assertions, max_heap_bytes,
                                   initial_heap_bytes, stack_bytes, interpret_only, parallel, gpu_memory_bytes,
                                   print_kernels, print_compilation, print_stats, stats_file, stress, cache_bytes,
                                   trace_file, check_hosts, node_timeout_seconds)

}  // namespace cojvm::base

namespace cojvm::launcher {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Handover, options, environment)

namespace {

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
base::Bytes encode(const Handover& handover) { return nlohmann::json::to_msgpack(handover); }
Handover decode(base::ByteView bytes) { return nlohmann::json::from_msgpack(bytes.begin(), bytes.end()); }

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

std::optional<pid_t> trusted_peer(int socket) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid()) return std::nullopt;
  return peer.pid;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace cojvm::launcher

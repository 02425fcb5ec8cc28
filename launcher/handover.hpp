#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <optional>

#include "base/options.hpp"
#include "base/wire.hpp"

// How cojvm-launch passes a run to cojvm-node. A single node inherits a memory file with the Handover. Under mpirun,
// each node on the launcher's host connects to its socket, sends its number, and receives Descriptors; the first node
// later receives RelayedSignals, and sends the exit status, as one byte.

namespace cojvm::launcher {

inline constexpr std::string_view kFileFlag = "--handover-file";
inline constexpr std::string_view kSocketFlag = "--handover-socket";

struct Handover {
  base::Options options;
  /// As the user had it, before the launcher and mpirun added their settings.
  std::vector<std::string> environment;
};

base::Bytes encode(Handover handover);
Handover decode(base::ByteView bytes);

/// Returns a memory file that survives exec.
int write_to_file(const Handover& handover);
/// Closes the file.
Handover read_from_file(int file);

/// Standard input, output and error, and the file with the Handover.
using Descriptors = std::array<int, 4>;
bool send_descriptors(int socket, const Descriptors& descriptors);
std::optional<Descriptors> receive_descriptors(int socket);

/// In the abstract namespace, so that no file is left behind.
sockaddr_un socket_address(std::string_view name);
/// Whether the process at the other end is this user's.
bool is_same_user(int socket);

/// The null-terminated form that exec takes. It points into `strings`.
std::vector<char*> c_strings(std::vector<std::string>& strings);

}  // namespace cojvm::launcher

#include "launcher/hosts.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <regex>
#include <set>
#include <sstream>

#include "launcher/argument_file.hpp"
#include "launcher/command_line.hpp"
#include "launcher/host_list.hpp"
#include "launcher/this_host.hpp"

namespace cojvm::launcher {
namespace {

bool same_name(const std::string& first, const std::string& second) {
  return strcasecmp(first.c_str(), second.c_str()) == 0;
}

std::vector<std::string> without_repeats(std::vector<std::string> hosts) {
  const auto comes_before = [](const std::string& first, const std::string& second) {
    return strcasecmp(first.c_str(), second.c_str()) < 0;
  };
  std::set<std::string, decltype(comes_before)> seen;
  std::erase_if(hosts, [&](const std::string& host) { return !seen.insert(host).second; });
  return hosts;
}

bool is_own_address(const addrinfo& address) {
  const int probe = socket(address.ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const bool is_bound = bind(probe, address.ai_addr, address.ai_addrlen) == 0;
  close(probe);
  return is_bound;
}

bool is_this_host(const std::string& host) {
  const std::string name = host.substr(host.find('@') + 1);
  const std::string own = host_name();
  if (same_name(name, own) || same_name(name, own.substr(0, own.find('.')))) return true;
  addrinfo* addresses = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, nullptr, &addresses) != 0) return false;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(addresses, freeaddrinfo);
  while (addresses != nullptr && !is_own_address(*addresses)) addresses = addresses->ai_next;
  return addresses != nullptr;
}

}  // namespace

std::vector<std::string> parse_hosts(const std::vector<std::string>& pieces) {
  const std::vector<std::string> hosts = expand_host_list(fmt::format("{}", fmt::join(pieces, ",")));
  if (hosts.empty() && !pieces.empty()) throw UsageError("--hosts names no host");
  return without_repeats(hosts);
}

std::vector<std::string> read_host_file(const std::string& path) {
  std::istringstream lines(std::regex_replace(read_text_file(path, "host file"), std::regex("\r\n?"), "\n"));
  std::vector<std::string> hosts;
  unsigned number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    try {
      std::ranges::move(expand_host_list(line.substr(0, line.find('#'))), std::back_inserter(hosts));
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}, line {}: {}", path, number, error.what()));
    }
  }
  if (hosts.empty()) throw UsageError(fmt::format("{} names no host", path));
  return without_repeats(hosts);
}

void put_this_host_first(std::vector<std::string>& hosts) {
  if (hosts.empty()) return;
  const auto own = std::ranges::find_if(hosts, is_this_host);
  if (own == hosts.end()) {
    throw UsageError(
        fmt::format("this host, {}, is not among the hosts ({}): add it, or run cojvm-launch on one of them",
                    host_name(), fmt::join(hosts, ", ")));
  }
  std::rotate(hosts.begin(), own, own + 1);
}

}  // namespace cojvm::launcher

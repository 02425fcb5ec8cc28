#include "launcher/hosts.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <regex>
#include <sstream>

#include "launcher/argument_file.hpp"
#include "launcher/command_line.hpp"
#include "launcher/this_host.hpp"

namespace cojvm::launcher {
namespace {

// Names reach ssh's command line, so nothing is allowed that a shell or ssh would interpret.
const std::string kHostPattern = R"(((?:\w[\w.-]*@)?\w[\w.-]*)(?::\d+)?)";

bool same_name(const std::string& first, const std::string& second) {
  return strcasecmp(first.c_str(), second.c_str()) == 0;
}

void add_once(std::vector<std::string>& hosts, const std::string& host) {
  if (std::ranges::none_of(hosts, [&](const std::string& known) { return same_name(known, host); })) {
    hosts.push_back(host);
  }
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

std::vector<std::string> parse_hosts(const std::vector<std::string>& words) {
  std::vector<std::string> hosts;
  for (const std::string& word : words) {
    std::smatch match;
    if (word.size() > NI_MAXHOST || !std::regex_match(word, match, std::regex(kHostPattern))) {
      throw UsageError(fmt::format("'{}' is not a host name", word));
    }
    add_once(hosts, match[1]);
  }
  return hosts;
}

std::vector<std::string> read_host_file(const std::string& path) {
  const std::regex entry(R"(\s*(?:)" + kHostPattern + R"((?:\s+[\w-]+\s*=\s*\S+)*)?\s*)");
  std::istringstream lines(std::regex_replace(read_text_file(path, "host file"), std::regex("\r\n?"), "\n"));
  std::vector<std::string> hosts;
  unsigned number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    line = line.substr(0, line.find('#'));
    std::smatch match;
    if (line.size() > NI_MAXHOST || !std::regex_match(line, match, entry)) {
      throw UsageError(fmt::format("{}, line {}: expected one host name, and at most settings such as slots=4, in {:?}",
                                   path, number, line.substr(0, 80)));
    }
    if (match[1].matched) add_once(hosts, match[1]);
  }
  if (hosts.empty()) throw UsageError(fmt::format("{} names no host", path));
  return hosts;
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

unsigned allocated_hosts() {
  const char* count = std::getenv("SLURM_JOB_NUM_NODES");
  return count != nullptr && std::getenv("SLURM_JOBID") != nullptr ? std::strtoul(count, nullptr, 10) : 0;
}

}  // namespace cojvm::launcher

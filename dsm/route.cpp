#include "dsm/route.hpp"

#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace cojvm::dsm {

// UCX 1.13 tells this only in its printed report, in lines such as "# lane[0]:  2:tcp/eth0.0 md[1] -> ...".
std::string describe_route(ucp_ep_h endpoint) {
  char* report = nullptr;
  std::size_t size = 0;
  FILE* stream = open_memstream(&report, &size);
  ucp_ep_print_info(endpoint, stream);
  std::fclose(stream);
  std::istringstream words(report);
  std::free(report);

  std::string route;
  for (std::string word; words >> word;) {
    if (!word.starts_with("lane[") || !word.ends_with("]:") || !(words >> word)) continue;
    const std::size_t start = word.find(':') + 1;
    const std::string lane = word.substr(start, word.rfind('.') - start);
    if (route.find(lane) == std::string::npos) route += (route.empty() ? "" : ", ") + lane;
  }
  return route;
}

}  // namespace cojvm::dsm

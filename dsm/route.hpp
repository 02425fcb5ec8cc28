#pragma once

#include <ucp/api/ucp.h>

#include <string>

namespace cojvm::dsm {

std::string describe_route(ucp_ep_h endpoint);

}  // namespace cojvm::dsm

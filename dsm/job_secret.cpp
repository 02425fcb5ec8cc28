#include "dsm/job_secret.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/check.hpp"

namespace cojvm::dsm {

JobSecret JobSecret::generate() {
  JobSecret secret{};
  if (getentropy(&secret, sizeof(secret)) != 0) base::fatal("cannot make the job's secret: {}", std::strerror(errno));
  return secret;
}

}  // namespace cojvm::dsm

#include "vm/runtime/cluster/after_request.hpp"

#include <utility>

namespace cojvm::vm {
namespace {

thread_local AfterRequest* pending = nullptr;

}  // namespace

AfterRequest::AfterRequest(std::function<void()> action) : action_(std::move(action)) { pending = this; }

void AfterRequest::run_pending() {
  if (const AfterRequest* due = std::exchange(pending, nullptr)) due->action_();
}

}  // namespace cojvm::vm

#include "vm/diagnosis/diagnosis.hpp"

#include "vm/diagnosis/profile.hpp"
#include "vm/diagnosis/trace.hpp"
#include "vm/diagnosis/traffic.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

void on_episode(const base::Episode& episode) {
  if (wants_statistics()) note_traffic(episode);
  if (wants_trace()) trace_episode(episode);
}

}  // namespace

void start_diagnosis() {
  if (wants_statistics() || wants_trace()) base::set_episode_listener(on_episode);
  if (wants_statistics()) start_traffic_profile();
  if (wants_profile()) start_profile();
}

}  // namespace cojvm::vm

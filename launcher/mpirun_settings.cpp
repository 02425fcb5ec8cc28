#include "launcher/mpirun_settings.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

namespace cojvm::launcher {
namespace {

using Words = std::vector<std::string>;

/// Or else mpirun and its daemons start each GPU's driver, only to list the devices, which takes a large part of a
/// second.
constexpr std::string_view kWithoutGpuSurvey = "-opencl,-cuda,-nvml,-gl,-rsmi,-levelzero";

/// The names of one setting, in Open MPI 4 and in Open MPI 5.
struct Setting {
  std::string in_4;
  std::string in_5;

  std::string variable_in_4() const { return "OMPI_MCA_" + in_4; }
  std::string variable_in_5() const { return "PRTE_MCA_" + in_5; }
  bool is_users() const {
    return !variable(variable_in_4().c_str()).empty() || !variable(variable_in_5().c_str()).empty();
  }
};

void add(MpirunSettings& settings, const Words& more) {
  settings.arguments.insert(settings.arguments.end(), more.begin(), more.end());
}

void set(MpirunSettings& settings, const Setting& setting, const std::string& value) {
  settings.variables[setting.variable_in_4()] = value;
  settings.variables[setting.variable_in_5()] = value;
}

MpirunSettings common_settings(unsigned nodes) {
  MpirunSettings settings{{"-n", std::to_string(nodes), "--oversubscribe", "--bind-to", "none", "--stdin", "none"}};
  add(settings, {"--mca", "pml", "ob1", "--mca", "mpi_yield_when_idle", "1"});
  add(settings, {"--mca", "opal_signal", ""});  // Open MPI's report of a crash would know nothing of the VM's stacks.
  // Or else Open MPI takes over UCX's notices of unmapped memory, and stops giving them at MPI_Finalize. UCX would then
  // go on using the RDMA registrations of buffers that have been freed.
  add(settings, {"--mca", "opal_common_ucx_opal_mem_hooks", "0"});
  add(settings, {"-x", "LD_PRELOAD=" + variable("LD_PRELOAD")});  // What the launcher adds is not for the nodes.
  if (geteuid() == 0) add(settings, {"--allow-run-as-root"});
  set(settings, {"odls_base_sigkill_timeout", "odls_base_sigkill_timeout"}, "0");
  set(settings, {"state_base_verbose", "state_base_verbose"}, "1");  // See is_state_trace.
  if (variable("HWLOC_COMPONENTS").empty()) settings.variables["HWLOC_COMPONENTS"] = kWithoutGpuSurvey;
  return settings;
}

/// ssh gives a fresh environment, in which software from environment modules would not be found.
void pass_environment_on(MpirunSettings& settings) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const std::string name(setting.substr(0, setting.find('=')));
    if (name.starts_with("UCX_") || name == "LD_LIBRARY_PATH" || name == "CUDA_HOME") add(settings, {"-x", name});
  }
}

void wrap_daemons(MpirunSettings& settings, const std::string& shield) {
  const Setting agent{"orte_launch_agent", "prte_launch_agent"};
  if (agent.is_users()) return;
  std::string wrapper = fmt::format("/usr/bin/env HWLOC_COMPONENTS={}", kWithoutGpuSurvey);
  if (!shield.empty()) wrapper += " LD_PRELOAD=" + shield;
  if (const std::string path = variable("LD_LIBRARY_PATH"); is_plain_word(path)) wrapper += " LD_LIBRARY_PATH=" + path;
  settings.variables[agent.variable_in_4()] = wrapper + " orted";
  settings.variables[agent.variable_in_5()] = wrapper + " prted";
}

}  // namespace

MpirunSettings settings_for_one_host(const Command& command, const std::string& session_folder) {
  MpirunSettings settings = common_settings(command.options.nodes);
  add(settings, {"--host", "localhost", "--mca", "btl", "self,vader"});
  add(settings, {"--mca", "btl_vader_backing_directory", session_folder});
  set(settings, {"orte_tmpdir_base", "prte_tmpdir_base"}, session_folder);
  // No daemon will call, so any network will do. Open MPI 4 refuses a choice of ours beside one in the site's files.
  for (const std::string choice : {"include", "exclude"}) {
    settings.variables["OMPI_MCA_oob_tcp_if_" + choice] = std::nullopt;
    settings.variables["PRTE_MCA_oob_tcp_if_" + choice] = "";
    settings.variables["PRTE_MCA_prte_if_" + choice] = "";
  }
  set(settings, {"ras", "ras"}, "^slurm");  // This host need not be the first of the allocation.
  return settings;
}

MpirunSettings settings_for_several_hosts(const Command& command, const std::string& shield) {
  MpirunSettings settings = common_settings(command.options.nodes);
  add(settings, {"--map-by", "node", "--mca", "btl", "self,tcp"});
  // Without names, mpirun finds the scheduler's allocation.
  if (!command.hosts.empty()) add(settings, {"--host", fmt::format("{}", fmt::join(command.hosts, ","))});
  const Setting ssh_options{"plm_rsh_args", "plm_ssh_args"};
  if (!Setting{"plm_rsh_agent", "plm_ssh_agent"}.is_users() && !ssh_options.is_users()) {
    set(settings, ssh_options, "-o BatchMode=yes -o ConnectTimeout=10");
  }
  // In the shell of `srun --pty`, mpirun's own srun would wait for that step's cores.
  settings.variables["SLURM_OVERLAP"] = "1";
  pass_environment_on(settings);
  wrap_daemons(settings, shield);
  return settings;
}

bool is_plain_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter >= 0x80 ||
           std::string_view("/:._-+@,%").find(letter) != std::string_view::npos;
  });
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace cojvm::launcher

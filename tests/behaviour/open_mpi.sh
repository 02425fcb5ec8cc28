# Open MPI 4 and 5, as sites set them up.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

# shellcheck source=/dev/null
for other in failures hosts runs signals; do source "$sources/$other.sh"; done

demo_kill_and_ctrl_c() {
  prints "$("$java_home/bin/java" -cp "$build/examples" Blur)" -n 2 -cp "$build/examples" Blur
  [[ ! -s err ]] || fail "expected nothing on stderr"

  start_job -n 3 -cp "$classes" AwaitSignal
  await_output ready
  note_shared_memory
  kill -KILL "$(node_process 1)"
  await_status 137
  says_only 'cojvm: node 1 ended unexpectedly (Killed)'
  [[ $(<out) == ready ]] || fail "a hook ran"
  nothing_is_left

  start_job -n 2 -cp "$classes" AwaitSignal
  await_output ready
  note_shared_memory
  kill -INT "$job"
  await_status 130
  [[ $(<out) == $'ready\nhook ran' && ! -s err ]] || fail "expected the hook, and nothing else"
  nothing_is_left
}

ignores_the_sites_networks() {
  mkdir -p home/.openmpi
  echo 'oob_tcp_if_exclude = docker0,virbr0' >home/.openmpi/mca-params.conf
  for setting in "HOME=$work/home" OMPI_MCA_oob_tcp_if_exclude=lo OMPI_MCA_oob_tcp_if_include=absent0; do
    launch_through=(env "$setting")
    prints '[] null false' -n 2 -cp "$classes" Echo
  done
  launch_through=()
}

case_open_mpi_four_on_one_host() {
  demo_kill_and_ctrl_c
  ignores_the_sites_networks
}

case_open_mpi_five_on_one_host() {
  use_open_mpi_5
  demo_kill_and_ctrl_c
  ignores_the_sites_networks
  case_one_host_listens_on_loopback_only
  grep -qF "$open_mpi_5/lib/libmpi.so" "/proc/$(node_process 1)/maps" || fail "the nodes do not use Open MPI 5"
}

# Over ssh, nothing but the launcher tells where this installation is.
case_open_mpi_five_from_a_module_on_three_hosts() {
  use_open_mpi_5
  make_hosts
  launch_through+=(CUDA_HOME=/modules/cuda)
  start_on_three_hosts
  local node
  node=$(node_process 2)
  [[ $(readlink "/proc/$(ps -o ppid= -p "$node" | xargs)/exe") == "$open_mpi_5"/* ]] || fail "another daemon runs"
  grep -qF "$open_mpi_5/lib/libmpi.so" "/proc/$node/maps" || fail "the library path was not passed on"
  grep -qzx CUDA_HOME=/modules/cuda "/proc/$node/environ" || fail "CUDA_HOME was not passed on"
  reports_a_lost_node_and_a_lost_host

  complains 'a host cannot be reached' --hosts alpha,absent "${program[@]}" Echo
  survives_signals_to_all --hosts alpha,beta,gamma "${program[@]}"
}

case_the_library_path_and_cuda_home_reach_other_hosts() {
  make_hosts
  launch_through+=(CUDA_HOME=/modules/cuda "LD_LIBRARY_PATH=/modules/lib")
  start_on_three_hosts
  grep -qzx CUDA_HOME=/modules/cuda "/proc/$(node_process 2)/environ" || fail "CUDA_HOME was not passed on"
  grep -qz '^LD_LIBRARY_PATH=.*/modules/lib' "/proc/$(node_process 2)/environ" || fail "no library path"
  ! grep -q signal_shield "/proc/$(node_process 2)/maps" || fail "the node is shielded too"
}

# Jobs on several hosts, over ssh.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

# shellcheck source=/dev/null
source "$sources/made_hosts.sh"

case_three_hosts_run_a_program() {
  make_hosts
  printf '# ours\r\nbeta slots=4\r\n\r\nalpha # this one\r\ngamma\r\nbeta\r\n' >'host file'
  prints '0 lost' --hostfile 'host file' --stats=stats.json "${program[@]}" LocksAndGarbage 2
  holds stats.json '.nodes | length == 3 and all(.java_threads > 0 and .bytes_sent > 0)'
  # shellcheck disable=SC2016 # The text must arrive as typed.
  prints '[two words, $HOME;`id`, größe] null false' --hosts alpha,gamma -n 3 "${program[@]}" Echo \
    'two words' '$HOME;`id`' größe
  start_job --hosts alpha, beta, 'gamma 4' "${program[@]}" Exit 7
  await_status 7
  [[ ! -s err ]] || fail "expected nothing on stderr"

  start_job --hosts alpha,beta,gamma -n 4 --check
  await_status 0
  [[ $(grep '^node' out | cut -d' ' -f4 | xargs) == 'alpha beta gamma alpha' ]] || fail "wrong hosts"
  grep -q 'transport .*tcp/eth0' out || fail "expected TCP"
  launch_through+=(env -u UCX_TLS)
  prints '0 lost' --hosts alpha,beta -n 3 "${program[@]}" LocksAndGarbage 1
  [[ ! -s err ]] || fail "expected nothing on stderr"
  nothing_is_left_on_the_hosts
}

# Open MPI reads the allocation from these variables. It would start its daemons with srun, and here uses ssh.
case_a_slurm_allocation_is_used() {
  make_hosts
  launch_through+=(SLURM_JOBID=1 'SLURM_NODELIST=alpha,beta,gamma' SLURM_JOB_NUM_NODES=3 'SLURM_TASKS_PER_NODE=2(x3)'
    OMPI_MCA_plm=rsh)
  start_job --check
  await_status 0
  [[ $(grep '^node' out | cut -d' ' -f4 | xargs) == 'alpha beta gamma' ]] || fail "wrong hosts"
  prints '0 lost' "${program[@]}" LocksAndGarbage 1
}

case_unfit_hosts_are_refused_by_name() {
  make_hosts
  complains 'this host, alpha, is not among the hosts (beta, gamma)' --hosts beta,gamma "${program[@]}" Echo
  complains 'connect to host absent' --hosts alpha,beta,absent "${program[@]}" Echo
  grep -q '^cojvm: a host cannot be reached: check that' err || fail "expected advice"

  sed 's/^JAVA_VERSION=.*/JAVA_VERSION="17.0.0"/' "$java_home/release" >release
  on beta mount --bind release "$java_home/release"
  complains_once "node 1 on beta failed: its JDK at $(realpath "$java_home") is 17.0.0" --hosts alpha,beta \
    "${program[@]}" Echo

  objcopy --dump-section .note.gnu.build-id=note "$build/lib/libjvm.so" libjvm.so
  printf 'other!' | dd of=note bs=1 seek=16 conv=notrunc status=none
  objcopy --update-section .note.gnu.build-id=note libjvm.so
  on gamma mount --bind libjvm.so "$build/lib/libjvm.so"
  complains_once 'node 1 on gamma failed: its build of CoJVM is' --hosts alpha,gamma "${program[@]}" Echo

  on gamma mount -t tmpfs none "$build/bin"
  complains_once "host gamma cannot run $(realpath "$build")/bin/cojvm-node" --hosts alpha,gamma "${program[@]}" Echo
  nothing_is_left_on_the_hosts
}

start_on_three_hosts() {
  start_job --hosts alpha,beta,gamma "$@" "${program[@]}" Busy fetch
  await_output '^1$'
}

# A job must be running on three hosts.
reports_a_lost_node_and_a_lost_host() {
  kill -KILL "$(node_process 2)"
  await_status 137
  says_only 'cojvm: node 2 on gamma ended unexpectedly (Killed)'
  nothing_is_left_on_the_hosts

  start_on_three_hosts
  kill -KILL "$(ps -o ppid= -p "$(node_process 1)")"
  await_status 1
  says_only 'cojvm: host beta was lost: *'
  nothing_is_left_on_the_hosts
}

case_failures_on_other_hosts() {
  make_hosts
  start_on_three_hosts
  reports_a_lost_node_and_a_lost_host

  start_on_three_hosts
  kill -KILL "$job"
  nothing_is_left_on_the_hosts

  start_on_three_hosts --node-timeout 3
  on switch ip link set gamma nomaster
  await_status 1
  says_only 'cojvm: node 2 on gamma is frozen or cut off: *'
  nothing_is_left_on_the_hosts
}

# Other users of a job's host. The clients here connect only to the ports of the test's own nodes, on loopback.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

# stray_is OUTCOME SECRET [PORT]
stray_is() {
  UCX_LOG_FILE=stderr timeout 60 "$build/tests/behaviour/stray_client" "${@:2}" >outcome 2>stray-err || true
  [[ $(<outcome) == "$1" ]] || fail "the stray client (${*:2}) was not $1: $(cat outcome stray-err)"
}

start_job_on_tcp() {
  UCX_TLS=tcp,self start_job -n 2 -cp "$classes" Checkpoint run
  await_log run ready
  mapfile -t ports < <(ss --listening --tcp --numeric --processes | grep -E "pid=($(node_process 0)|$(node_process 1))," |
    awk '{ print $4 }' | sed -n 's/^127\.0\.0\.1://p')
  ((${#ports[@]} >= 2)) || fail "expected a port of each node"
}

job_ends_well() {
  touch run.finish
  await_status 0
  log_is run ready 'saved 120000'
}

case_a_stray_client_is_shut_out() {
  stray_is taken wrong
  start_job_on_tcp
  for port in "${ports[@]}"; do
    exec {silent}<>"/dev/tcp/127.0.0.1/$port"
    for secret in wrong none; do stray_is refused "$secret" "$port"; done
  done
  job_ends_well
  [[ ! -s err ]] || fail "expected nothing on stderr"
}

case_a_stray_message_is_dropped() {
  launch_through=(env "LD_PRELOAD=$build/tests/behaviour/libno_gate.so")
  start_job_on_tcp
  for port in "${ports[@]}"; do stray_is taken none "$port"; done
  job_ends_well
}

case_shared_memory_is_the_users_alone() {
  start_job -n 2 -cp "$classes" Checkpoint run
  await_log run ready
  job_processes >processes
  awk 'NR == FNR { own[$1]; next } $5 in own { print substr($3, length($3) - 2) }' processes /proc/sysvipc/shm | sort -u >modes
  [[ $(<modes) == 600 ]] || fail "expected only segments of mode 600: $(<modes)"
  [[ $(stat --format=%a tmp/*) == 700 ]] || fail "others may enter the job's folder"
  job_ends_well
}

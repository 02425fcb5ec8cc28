# Signals from schedulers, which go to more of a job's processes than the launcher.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

# shellcheck source=/dev/null
source "$sources/made_hosts.sh"

# But for the shells on other hosts, which stand for ssh's server.
signal_all() {
  ps -o pid=,comm= -p "$(job_processes | paste -sd,)" | awk '$2 != "sh" { print $1 }' | xargs kill "-$1" 2>/dev/null || true
}

# survives_signals_to_all ARGUMENT... The hook takes longer than Open MPI would take to kill the nodes.
survives_signals_to_all() {
  start_job --stats=stats.json "$@" Checkpoint run 1500
  await_log run ready
  signal_all USR1
  await_log run USR1
  kill -USR2 "$(ps -o ppid= -p "$(node_process 1)")"
  await_log run USR2
  signal_all TERM
  await_status 143
  log_is run ready USR1 USR2 'saved 120000'
  holds stats.json '.nodes | length == 3'
  [[ ! -s err ]] || fail "expected nothing on stderr"
  eventually "the job's processes to end" no_process_is_left
  rm run.log stats.json
}

case_signals_to_all_processes_reach_the_program() { survives_signals_to_all -n 3 -cp "$classes"; }

case_signals_to_all_hosts_reach_the_program() {
  make_hosts
  survives_signals_to_all --hosts alpha,beta,gamma "${program[@]}"
}

has_lines() { (($(wc -l <"$1") == $2)); }

case_user_signals_act_as_on_one_node() {
  for nodes in 1 2; do
    start_job -n "$nodes" -cp "$classes" Checkpoint "$nodes"
    await_log "$nodes" ready
    local lines=1
    for signal in USR1 USR1 USR2; do
      kill "-$signal" "$job"
      eventually "the handler of $signal" has_lines "$nodes.log" $((++lines))
    done
    touch "$nodes.finish"
    await_status 0
    [[ $(xargs <"$nodes.log") == 'ready USR1 USR1 USR2 saved 120000' ]] || fail "wrong log: $(<"$nodes.log")"

    start_job -n "$nodes" -cp "$classes" AwaitSignal
    await_output ready
    kill -USR1 "$job"
    await_status 138
  done
}

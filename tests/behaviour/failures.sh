# Nodes and launchers that die or freeze, on one host.
# shellcheck shell=bash disable=SC2154 # run-case sets the variables.

# Other jobs' files could not be told from this one's, so it must have none in /dev/shm even while it runs.
note_shared_memory() {
  job_processes >processes
  sed 's|.*|/proc/&/maps|' processes | xargs grep -hs /dev/shm/ >mapped || true
  [[ ! -s mapped ]] || fail "files are in /dev/shm: $(<mapped)"
}

no_segment_is_left() { ! awk '{ print $5 }' /proc/sysvipc/shm | grep -qxFf processes; }

nothing_is_left() {
  eventually "the job's processes to end" no_process_is_left
  eventually "its System V segments to go" no_segment_is_left
  [[ -z $(ls -A tmp) ]] || fail "files are left: $(find tmp)"
}

start_busy_job() {
  : >printed
  start_job -n 3 --parallel=cuda --stress simulated-gpu "${@:2}" -cp "$classes" Busy "$1"
}

kill_by_seed() {
  RANDOM=$1
  local moments=(start fetch lock collection kernel) signals=(KILL KILL KILL ABRT) victim=$((RANDOM % 3)) began
  local moment=${moments[$1 % 5]} signal=${signals[RANDOM % 4]} delay=$((RANDOM % 250))
  start_busy_job "${moment/start/lock}"
  eventually "node $victim" node_process "$victim" >process
  [[ $moment == start ]] || await_output '^1$'
  sleep "$(printf '0.%03d' "$delay")"
  note_shared_memory
  echo -n "seed $1: SIG$signal to node $victim in $moment, after $delay ms: "
  began=${EPOCHREALTIME/./}
  kill "-$signal" "$(<process)"
  eventually "the job to end" job_has_ended
  echo "over in $(((${EPOCHREALTIME/./} - began) / 1000)) ms"
  if [[ $moment == start && ! -s out ]] && grep -q 'did not say' err; then
    await_status 1
    says_only 'cojvm: a node ended unexpectedly at its start, and mpirun did not say which'
  else
    await_status $((128 + $(kill -l "$signal")))
    says_only "cojvm: node $victim ended unexpectedly ($([[ $signal == KILL ]] && echo Killed || echo Aborted))"
  fi
  head -n "$(wc -c <printed)" out | cmp -s - <(seq "$(wc -c <printed)") || fail "output was lost"
  nothing_is_left
}

case_fifty_seeded_kills() {
  local first=${COJVM_FIRST_SEED:-1}
  for ((seed = first; seed < first + ${COJVM_SEEDS:-50}; ++seed)); do kill_by_seed "$seed"; done
}

case_a_frozen_node_ends_the_job() {
  for victim in 0 2; do
    start_busy_job lock --node-timeout 3
    await_output '^1$'
    note_shared_memory
    kill -STOP "$(node_process "$victim")"
    await_status 1
    says_only "cojvm: node $victim is frozen or cut off: node ? has heard nothing from it for 3 s *"
    nothing_is_left
  done
}

case_a_job_survives_being_suspended_whole() {
  start_job -n 2 --node-timeout 2 -cp "$classes" AwaitSignal
  await_output ready
  job_processes | xargs kill -STOP
  sleep 3
  job_processes | xargs kill -CONT
  sleep 3
  kill -TERM "$job"
  await_status 143
}

case_killing_the_launcher_or_mpirun_leaves_nothing() {
  for moment in start fetch; do
    start_busy_job fetch
    if [[ $moment == start ]]; then eventually "a node" node_process 1 >/dev/null; else await_output '^1$'; fi
    note_shared_memory
    kill -KILL "$job"
    nothing_is_left
  done
  start_busy_job fetch
  await_output '^1$'
  note_shared_memory
  kill -KILL "$(pgrep -P "$job" -x mpirun)"
  await_status 1
  says_only 'cojvm: mpirun ended unexpectedly (Killed)'
  nothing_is_left
}

# Nodes and launchers that die or freeze, on one host.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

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
  if [[ $moment == start && ! -s out ]] && ! grep -q '(' err; then # mpirun hung before it told the signal.
    await_status 1
    says_only "cojvm: node $victim ended unexpectedly"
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

# falling NODE SIGNAL STEP makes the next jobs' node raise the signal at that step of its start.
falling() {
  launch_through=(env "LD_PRELOAD=$build/tests/behaviour/libfall_at_start.so" "FALLING_NODE=$1"
    "FALLING_SIGNAL=$(kill -l "$2")" "FALLING_STEP=$3")
}

case_a_node_that_freezes_while_starting_is_named() {
  local victim=0
  for step in loading mpirun launcher; do
    falling "$victim" STOP "$step"
    start_job -n 3 --node-timeout 3 -cp "$classes" Echo
    await_status 1
    says_only "cojvm: node $victim is frozen or cut off: it has been silent for 3 s while starting *"
    eventually "the job's processes to end" no_process_is_left
    victim=$((victim + 1))
  done
}

# mpirun_is SCRIPT puts that in the place of mpirun.
mpirun_is() {
  mkdir bin
  printf '#!/usr/bin/env bash\n%s\n' "$1" >bin/mpirun
  chmod +x bin/mpirun
  PATH=$work/bin:$PATH
}

# The real mpirun hangs like this only now and then.
case_a_node_that_dies_at_its_first_contact_is_named() {
  mpirun_is "exec $(command -v mpirun) \"\$@\" 2> >(sed -un '1,/^-----/p' >&2)"
  for victim in 0 2; do
    falling "$victim" KILL mpirun
    start_job -n 3 -cp "$classes" Echo
    await_status 1
    says_only "cojvm: node $victim ended unexpectedly"
    eventually "the job's processes to end" no_process_is_left
  done
}

case_a_start_that_hangs_is_given_up() {
  mpirun_is 'exec sleep 600'
  complains_once 'the nodes did not start within 31 s' -n 2 --node-timeout 1 -cp "$classes" Echo
  eventually "the job's processes to end" no_process_is_left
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

#!/usr/bin/env bash
# runs.sh CASE LAUNCHER CLASSES JAVA_HOME runs the function case_CASE, in a scratch folder.
# shellcheck disable=SC2317 # The cases are called by name.
set -euo pipefail
name=$1 launcher=$2 classes=$3 java_home=$4
sources=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export LC_ALL=C.UTF-8

fail() {
  echo "$*" >&2
  tail -n 60 out err >&2
  exit 1
}

# prints EXPECTED ARGUMENT...
prints() {
  "$launcher" "${@:2}" >out 2>err || fail "status $? from: ${*:2}"
  [[ $(<out) == "$1" ]] || fail "expected: $1"
}

# complains TEXT ARGUMENT...
complains() {
  ! "$launcher" "${@:2}" >out 2>err || fail "status 0 from: ${*:2}"
  grep -qF -- "$1" err || fail "expected the message: $1"
  [[ ! -s out ]] || fail "expected nothing on stdout"
}

case_clear_errors() {
  mkdir newer
  cp "$classes/Echo.class" newer
  printf '\x41' | dd of=newer/Echo.class bs=1 seek=7 conv=notrunc status=none
  for nodes in 1 2; do
    complains 'Could not find or load main class Absent' -n "$nodes" Absent
    complains 'class file version 65.0' -n "$nodes" -cp newer Echo
    complains 'absent.jar' -n "$nodes" -jar absent.jar
    complains 'Main method not found' -n "$nodes" -cp "$classes" Elsewhere
    complains 'CoJVM does not support java.lang.Thread.suspend0' -n "$nodes" -cp "$classes" Unsupported
  done
  complains '--colour' --colour Echo
  complains '-Xmx' -Xmxlots Echo
}

case_ways_to_launch() {
  "$java_home/bin/jar" --create --file 'my äpp.jar' --main-class Echo -C "$classes" Echo.class
  # shellcheck disable=SC2016 # The text must arrive as typed.
  local arguments=('two words' '$HOME;*' '' '-n' 'größe') shown='[two words, $HOME;*, , -n, größe]'
  prints "$shown null false" -n 2 -jar 'my äpp.jar' "${arguments[@]}"
  prints "$shown grüß dich true" -n 2 -ea '-Dgreeting=grüß dich' -cp '*' Echo "${arguments[@]}"
  prints "[] null false" -ea -da:Echo -cp "$classes" Echo
  prints "[x] null false" -n 2 "$sources/Echo.java" x
}

case_statistics_show_the_protocol() {
  prints '0 lost' -n 2 --stats=stats.json -cp "$classes" LocksAndGarbage 1
  for counter in page_fetches twins diffs_sent write_notices_received bytes_sent; do
    jq -e "[.nodes[].$counter] | add > 0" stats.json >/dev/null || fail "no $counter"
  done
  jq -e '[.nodes[].java_threads] | add == 5 and min > 0' stats.json >/dev/null || fail "wrong java_threads"
  prints '0 lost' -n 2 --stats -cp "$classes" LocksAndGarbage 1
  grep -q write_notices_received err || fail "no table"
}

case_sigterm_runs_the_hooks() {
  "$launcher" -n 2 -cp "$classes" AwaitSignal >out 2>err &
  local job=$! status=0
  until grep -q ready out; do
    kill -0 "$job" || fail "the program ended early"
    sleep 0.1
  done
  kill -TERM "$job"
  wait "$job" || status=$?
  [[ $status == 143 && $(<out) == $'ready\nhook ran' ]] || fail "status $status"
}

# Sets job to the launcher's process, and processes to mpirun and then the nodes.
start_three_nodes() {
  : >out
  TMPDIR=$work "$launcher" -n 3 -cp "$classes" AwaitSignal >out 2>err &
  job=$!
  until grep -q ready out; do
    kill -0 "$job" || fail "the program ended early"
    sleep 0.1
  done
  processes=("$(pgrep -P "$job")")
  mapfile -t -O 1 processes < <(pgrep -P "${processes[0]}")
  ((${#processes[@]} == 4)) || fail "expected mpirun and three nodes: ${processes[*]}"
}

await_end_of_processes() {
  for _ in {1..300}; do
    [[ $(ps -o stat= -p "${processes[*]}") =~ [RSDT] ]] || return 0
    sleep 0.1
  done
  fail "processes are left"
}

case_a_death_ends_the_job() {
  local job processes status
  for victim in 1 3; do
    start_three_nodes
    kill -KILL "${processes[victim]}"
    status=0
    wait "$job" || status=$?
    [[ $status == 137 ]] || fail "status $status"
    grep -q '^cojvm: node [0-2] ended unexpectedly' err || fail "no message"
    await_end_of_processes
    ! compgen -G 'cojvm-*' || fail "files are left"
  done
  start_three_nodes
  kill -KILL "$job"
  await_end_of_processes
}

case_sparse_writes_to_a_remote_array() {
  for page_bytes in 4096 16384; do
    prints '0 wrong' -n 2 -Xmx3g -cp "$classes" SparseWrites "$page_bytes"
  done
}

case_memory_is_steady() {
  for rounds in 10 100; do
    prints '0 lost' -n 2 -Xmx64m "--stats=$rounds.json" -cp "$classes" LocksAndGarbage "$rounds"
  done
  jq -se '[map(.nodes | map(.peak_memory_kilobytes)) | transpose[] | debug | .[1] <= 1.2 * .[0]] | all' 10.json 100.json ||
    fail "ten times the work took over 20% more memory"
}

"case_$name"

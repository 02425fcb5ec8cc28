# A run that explains itself.
# shellcheck shell=bash disable=SC2154 # run-case sets the variables.

line_of() { grep -nF -- "$2" "$sources/$1" | cut -d: -f1; }

case_statistics_show_the_protocol() {
  prints '0 lost' -n 2 --stats=stats.json -cp "$classes" LocksAndGarbage 1
  for counter in page_fetches twins diffs_sent write_notices_received bytes_sent; do
    holds stats.json "[.nodes[].$counter] | add > 0"
  done
  holds stats.json '[.nodes[].java_threads] | add == 5 and min > 0'
  holds stats.json '.time | length == 2 and all(.elapsed > 0 and .cpu_user > 0 and .page > 0 and .lock > 0)'
  prints '0 lost' -n 2 --stats -cp "$classes" LocksAndGarbage 1
  for row in write_notices_received cpu_user 'LocksAndGarbage.java:'; do
    grep -qF "$row" err || fail "the table lacks $row"
  done
}

case_statistics_blame_classes_locks_and_lines() {
  local array lock
  array="HotSpots.touch(HotSpots.java:$(line_of HotSpots.java 'hot array'))"
  lock="HotSpots\$Turnstile at HotSpots.play(HotSpots.java:$(line_of HotSpots.java 'hot lock'))"
  for mode in -Xint --stress=compile-at-once; do
    prints $'no exception\n300' -n 2 "$mode" --stats=stats.json -cp "$classes" HotSpots
    holds stats.json '.traffic.classes | max_by(.page_faults) | .name == "short[]" and .page_faults >= 300'
    holds stats.json ".traffic.lines | max_by(.page_faults) | .name == \"$array\" and .page_faults >= 300"
    holds stats.json ".traffic.locks | max_by(.lock_waits) | .name == \"$lock\""
  done
}

# What Perfetto needs: positive ids that no two rows share, a name for each row, and spans that nest within it.
# shellcheck disable=SC2016 # These are jq's variables.
suits_perfetto() {
  holds "$1" '.traceEvents | all(.pid > 0 and .tid > 0) and (group_by(.tid) | all(
    (map(.pid) | unique | length == 1) and (map(select(.ph == "M")) | length == 1)))'
  holds "$1" '.traceEvents | map(select(.ph == "X")) | all(.ts >= 0 and .dur >= 0) and (group_by(.tid) | all(
    map([(.ts * 1000 | round), -(.dur * 1000 | round)]) | sort
    | reduce .[] as [$start, $minus] ({ends: [], nests: true}; .ends |= map(select(. > $start))
      | .nests = (.nests and (.ends | all(. >= $start - $minus))) | .ends += [$start - $minus])
    | .nests))'
}

case_trace_is_a_timeline() {
  prints $'no exception\n300' -n 2 --trace='the trace.json' -cp "$classes" HotSpots
  suits_perfetto 'the trace.json'
  jq .traceEvents 'the trace.json' >events.json
  for activity in thread page lock 'barrier|idle' collection handler; do
    holds events.json "map(select(.ph == \"X\" and (.name | test(\"^($activity)\"))) | .pid) | unique == [1, 2]"
  done
  # The second thread's waits lie within its life.
  # shellcheck disable=SC2016 # These are jq's variables.
  holds events.json 'first(.[] | select(.args.name == "second \"player\"")) as $name
    | map(select(.ph == "X" and .pid == 2 and .pid == $name.pid and .tid == $name.tid))
    | first(.[] | select(.name == "thread")) as $life | map(select(.name == "barrier" or .name == "lock"))
    | length > 100 and (map(select(.ts >= $life.ts and .ts + .dur <= $life.ts + $life.dur)) | length > 100)'
}

case_trace_shows_the_gpu() {
  prints "$("$java_home/bin/java" -cp "$build/examples" Blur)" --parallel=cuda --stress simulated-gpu \
    --trace=trace.json -cp "$build/examples" Blur
  holds trace.json '.traceEvents | map(select(.name == "gpu_kernel" and .dur > 0)) | length >= 52'
  suits_perfetto trace.json
  holds trace.json '.traceEvents | any(.name == "gpu_copy" and .dur > 0)'
}

dump_shows_the_deadlock() {
  : >err
  kill -QUIT "$job"
  eventually "a dump" grep -aq 'End of the thread dump' err
  grep -aq Deadlocked err
}

# dump_has THREAD LINE...
dump_has() {
  local entry line
  entry=$(tr -d '\0' <err | sed -n "/^\"$1/,/^\$/p" | sed 's/<0x[0-9a-f]*> //')
  for line in "${@:2}"; do
    [[ $entry == *"$line"* ]] || fail "the dump of $1 lacks: $line"
  done
}

case_sigquit_dumps_every_thread() {
  for nodes in 1 3; do
    start_job -n "$nodes" -cp "$classes" Stuck
    await_output ready
    eventually "the deadlock" dump_shows_the_deadlock
    local teller="\"teller\" on node $((1 % nodes))" locker="\"locker 🔒\" on node $((2 % nodes))"
    dump_has main '"main" on node 0: BLOCKED' "waiting to lock (a Stuck\$Account), held by $teller" \
      "at Stuck\$Slow.<clinit>(Stuck.java:$(($(line_of Stuck.java '"unreachable"') - 1)))"
    dump_has teller "$teller: WAITING" "ReentrantLock\$NonfairSync), held by $locker" 'at Stuck.holdAccount('
    dump_has locker "waiting for class Stuck\$Slow to be initialised by \"main\" on node 0" 'at Stuck.holdLock('
    dump_has Signal 'Dispatcher" on node 0, daemon'
    dump_has Finalizer 'on node 0, daemon: WAITING'
    [[ $(sed -n '/^Deadlocked/,$p' err | grep -ac 'on node') == 3 && $(<out) == ready ]] || fail "wrong deadlock"
    kill -TERM "$job"
    await_status 143
  done
}

case_check_reports_on_the_nodes() {
  local version
  version=$(sed -n 's/^JAVA_VERSION="\(.*\)"/\1/p' "$java_home/release")
  for nodes in 1 3; do
    start_job -n "$nodes" --check
    await_status 0
    for row in "^node . on $(hostname)\$" 'build  *[0-9.]*+[0-9a-f]*$' "JDK  *$version " "cores  *$(nproc)\$" \
      'memory .* GiB' 'GPUs  *[^ ]'; do
      (($(grep -c "$row" out) == nodes)) || fail "expected for each node: $row"
    done
  done
  for row in 'transport .*memory' 'latency  *[0-9.]*[1-9].* us' 'bandwidth  *[1-9][0-9]* MB/s'; do
    (($(grep -c "$row" out) == 2)) || fail "expected for each link: $row"
  done
  [[ ! -s err ]] || fail "expected nothing on stderr"
}

case_help_names_every_option_in_the_manual() {
  "$launcher" --help >out
  grep '^| `-' "$sources/../../docs/options.md" | cut -d'|' -f2 | grep -oE -- '`--?[A-Za-z][a-z-]*' | tr -d '`' >documented
  while read -r option; do
    grep -qF -- "$option" out || fail "--help lacks $option"
  done <documented
  grep -oE -- '[ ,]--[a-z][a-z-]*' out | cut -c2- | while read -r option; do
    grep -qxF -- "$option" documented || fail "the manual lacks $option"
  done
  "$launcher" --version | grep -q "OpenJDK 17.* at $(realpath "$java_home")" || fail "--version lacks the JDK"
}

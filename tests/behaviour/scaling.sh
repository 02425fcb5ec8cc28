# shellcheck shell=bash disable=SC2154
# The benchmark suite's programs, which verify their own results, at small sizes. Only counts are judged.

# suite NODES NAME ROUNDS SIZE [OPTION...]
suite() {
  start_job -n "$1" "${@:5}" -cp "$build/bench/suite/classes" Suite "$2" "$1" "$3" "$4"
  wait "$job" || fail "$2 failed"
  jq -s . out >lines.json
}

# For a filter on lines.json: what all nodes added to a counter in the counted round.
# shellcheck disable=SC2016
added='def added($name): .[-2] | ([.after.nodes[][$name]] | add) - ([.before.nodes[][$name]] | add);'

case_suite_programs_verify() {
  suite 3 mm 3 120
  suite 3 lu 3 256
  suite 3 radix 4 600000
  suite 3 fft 4 262144
  suite 3 barnes 1 500
  suite 3 water 1 64
}

case_homes_settle_and_only_boundaries_move() {
  suite 3 sor 1 1100 -DcountedRounds=1
  holds lines.json "$added"' added("array_diffs_sent") == 0 and added("array_bytes_sent") < 3 * 75 * 4 * 1100 * 8'
  holds lines.json "$added"' added("pages_updated") > 300'
}

# The rest starts threads, and publishes plain writes.
case_a_barrier_takes_two_messages_a_node() {
  suite 4 barrier 1 2000 -DcountedRounds=1
  holds lines.json "$added"' added("messages_sent") < 2000 * 7'
}

case_copies_are_evicted_under_cache_memory() {
  suite 2 fft 2 1048576 --cache-memory 4m -DcountedRounds=1
  holds lines.json "$added"' added("pages_evicted") > 1000'
}

case_nodes_collect_their_own_garbage() {
  suite 2 allocation 1 40 -DcountedRounds=1
  holds lines.json "$added"' added("node_collections") > added("collections") / 2'
}

case_checks_are_hoisted_in_code_that_lets_threads_move() {
  "$java_home/bin/javac" -d hoisted "$sources/../jit/HoistedChecks.java"
  timeout 120 "$launcher" -n 2 --placement=auto --stress compile-at-once --print-compilation -cp hoisted HoistedChecks \
    >out 2>err || fail "status $?"
  grep -q 'hoisted check at HoistedChecks' err || fail "no hoisted check ever failed"
}

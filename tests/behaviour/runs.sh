# Ways to start and end a run.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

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
  echo 'class Sum { public static void main(String[] a) { @cojvm.Reduce int sum = 0;
    for (@cojvm.Parallel int i = 0; i < 10; i++) sum += i; System.out.println(sum); } }' >Sum.java
  prints 45 Sum.java
}

case_impossible_requests() {
  for nodes in 1 3; do
    complains_once '-Xmx is too large: the limit' -n "$nodes" -Xmx100t -cp "$classes" Echo
  done
  complains '1 to 64' -n 65 Echo
  complains 'no OpenJDK 17, 21 or 25 at /absent: install one' --java-home /absent Echo
  PATH=/absent "$launcher" -n 2 Echo >out 2>err && fail "status 0 without mpirun"
  grep -q 'cannot run mpirun.*install.*openmpi-bin' err || fail "expected advice on mpirun"
  complains 'cannot write absent/trace.json' --trace=absent/trace.json Echo
}

case_exit_status_comes_back_quietly() {
  start_job -n 2 -cp "$classes" Exit 42
  await_status 42
  [[ ! -s err ]] || fail "expected nothing on stderr"
}

case_signals_run_the_hooks() {
  for run in 1:INT:130 2:INT:130 2:TERM:143; do
    IFS=: read -r nodes signal status <<<"$run"
    start_job -n "$nodes" -cp "$classes" AwaitSignal
    await_output ready
    kill "-$signal" "$job"
    await_status "$status"
    [[ $(<out) == $'ready\nhook ran' && ! -s err ]] || fail "expected the hook, and nothing else"
  done
}

case_nohup_outlives_the_terminal() {
  launch_through=(env --ignore-signal=HUP)
  start_job -n 2 -cp "$classes" AwaitSignal
  await_output ready
  kill -HUP "$job"
  kill -QUIT "$job"
  eventually "a dump" grep -q 'End of the thread dump' err
  kill -TERM "$job"
  await_status 143
}

case_one_host_listens_on_loopback_only() {
  UCX_TLS=tcp,self start_job -n 2 -cp "$classes" AwaitSignal
  await_output ready
  ss --listening --tcp --udp --numeric --processes | grep -E "pid=($(job_processes | paste -sd '|'))," >listening
  (($(wc -l <listening) >= 3)) || fail "expected the sockets of mpirun and UCX: $(<listening)"
  awk '$5 !~ /^(127\.0\.0\.1|\[::1\]):/ { print; open = 1 } END { exit open }' listening || fail "open to the network"
  # The program's own sockets are its business.
  ! grep -q loopback_only "/proc/$(node_process 0)/maps" || fail "a node's sockets are confined too"
}

case_sparse_writes_to_a_remote_array() {
  prints '0 wrong' -n 2 -Xmx3g -cp "$classes" SparseWrites 4096
}

# A fault for each write would be five times as many.
case_scattered_writes_do_not_fault_each() {
  prints 1000000 -n 2 --stats=stats.json -cp "$classes" ScatteredWrites
  jq -e '[.nodes[].page_faults] | add | debug | . < 200000' stats.json || fail "too many faults"
}

# The shorter run is just long enough to fill the heap once.
case_dropped_loaders_take_no_memory() {
  prints 25000 -n 2 --stats=stats.json -cp "$classes" ManyLoaders 48000 2000
  jq -e '[.nodes[].peak_memory_kilobytes | debug | . < 300000] | all' stats.json || fail "a node took over 300 MB"
}

case_a_small_program_takes_little_memory() {
  prints 1 --stats=stats.json -cp "$classes" ManyLoaders 2 0
  jq -e '.nodes[0].peak_memory_kilobytes | debug | . < 90000' stats.json || fail "it took over 90 MB"
}

case_memory_is_steady() {
  # LLVM takes tens of megabytes, on whichever node comes to compile first.
  # The shorter run is long enough for several collections of the cluster.
  for rounds in 40 200; do
    prints '0 lost' -n 2 -Xmx64m --stress=baseline-only "--stats=$rounds.json" -cp "$classes" LocksAndGarbage "$rounds"
  done
  jq -se '[map(.nodes | map(.peak_memory_kilobytes)) | transpose[] | debug | .[1] <= 1.2 * .[0]] | all' 40.json 200.json ||
    fail "five times the work took a fifth more memory"
}

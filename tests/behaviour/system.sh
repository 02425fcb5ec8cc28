# The job as a process: its limits, clocks and native libraries.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

odd_host=$build/tests/behaviour/libodd_host.so

case_a_write_past_the_size_limit_is_an_exception() {
  launch_through=(prlimit --fsize=$((16 << 20)))
  for nodes in 1 2; do
    prints 'File too large' -n "$nodes" -cp "$classes" Limits file-size
  done
}

case_the_soft_limit_on_open_files_is_raised() {
  launch_through=(prlimit --nofile=200:1000)
  for nodes in 1 2; do
    prints '600 open' -n "$nodes" -cp "$classes" Limits open-files
  done
}

case_a_program_goes_on_without_more_threads() {
  launch_through=(env "LD_PRELOAD=$odd_host" "NO_THREADS_WHILE=$work/no-threads")
  for nodes in 1 3; do
    prints $'no thread\n200000 true\n200000 true\n200000 true' -n "$nodes" -cp "$classes" Limits threads
  done
  touch no-threads
  complains 'the system has no threads for the VM' -cp "$classes" Echo
}

case_the_date_never_runs_backwards() {
  launch_through=(env "LD_PRELOAD=$odd_host" LATE_NODE=1)
  prints '0 steps back, on time' -n 3 -cp "$classes" Dates "$(date +%s)"
}

# Debian's settings turn off the part of Open MPI that would take the notices away. Other sites' do not.
case_ucx_hears_of_unmapped_memory() {
  launch_through=(env 'OMPI_MCA_osc=^pt2pt')
  prints 10 -n 2 -cp "$classes" UnmapProbe "$build/tests/behaviour/libunmap_probe.so"
}

case_releasing_an_array_keeps_the_writes_of_others() {
  local programs=$build/tests/programs
  prints '[1, 2]' -n 2 "-Djava.library.path=$programs" -cp "$programs/classes" NativeRules\$Neighbours
}

case_no_binary_loads_libraries_from_the_current_folder() {
  for binary in "$build"/bin/cojvm-{launch,node} "$build"/lib/*.so; do
    readelf --dynamic "$binary" >out
    ! grep -E 'PATH.*(\[:|::|:\]|\[\])' out || fail "$binary has an empty entry in its run path"
  done
}

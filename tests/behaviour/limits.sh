# Default sizes under the limits of control groups, the shell and the kernel.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

# with_mounts SCRIPT has the next jobs run in a mount namespace of their own, which the script prepares.
with_mounts() {
  ((EUID == 0)) || skip "mount namespaces need root"
  unshare --mount true || skip "this system allows no mount namespaces"
  launch_through=(unshare --mount sh -ec "$1"$'\nexec "$@"' sh)
}

case_defaults_follow_the_control_group() {
  grep -q ' - cgroup' /proc/self/mountinfo || skip "no control groups are mounted"
  mkdir group
  echo $((1 << 30)) | tee group/memory.max >group/memory.limit_in_bytes
  echo '50000 100000' >group/cpu.max
  echo 50000 >group/cpu.cfs_quota_us
  echo 100000 >group/cpu.cfs_period_us
  # shellcheck disable=SC2016 # For the inner shell.
  with_mounts 'for point in $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
    mount --bind group "$point"; done'
  prints '1 256' -cp "$classes" Resources
  prints '2 256' -n 2 -cp "$classes" Resources
  start_job --check
  await_status 0
  grep -q 'memory  *1.0 GiB' out || fail "--check shows other memory"
}

case_the_default_heap_fits_strict_overcommit() {
  echo 2 >overcommit
  { grep -v '^Commit' /proc/meminfo && printf 'CommitLimit: 2097152 kB\nCommitted_AS: 1048576 kB\n'; } >meminfo
  with_mounts 'mount --bind overcommit /proc/sys/vm/overcommit_memory; mount --bind meminfo /proc/meminfo'
  start_job -cp "$classes" Resources fill
  await_status 0
  [[ $(<out) == *' 128' ]] || fail "expected a heap of 128 MiB"
}

case_the_default_heap_fits_the_shells_limits() {
  for limit in as data; do
    launch_through=(prlimit "--$limit=$((4 << 30))")
    for run in 1:512 2:128; do
      start_job -n "${run%:*}" -cp "$classes" Resources fill
      await_status 0
      [[ $(<out) == *" ${run#*:}" ]] || fail "expected a heap of ${run#*:} MiB"
    done
  done
}

# The kernel then deals out lower addresses, and the mappings of a large heap reach far down. The class library's image
# is mapped late, at the first use of a direct buffer.
case_an_unlimited_stack_leaves_room_for_the_class_library() {
  prlimit --stack=unlimited true || skip "the hard limit on stacks is not unlimited"
  launch_through=(prlimit --stack=unlimited)
  touch run.finish
  prints '' -n 2 -Xmx1t -cp "$classes" Checkpoint run
  log_is run ready 'saved 120000'
}

# Three hosts, alpha, beta and gamma, made of namespaces and joined by a bridge. Only alpha has the program.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

on() { nsenter --target "$(<"$work/$1.pid")" --net --mount --uts --ipc env -C "$work" "${@:2}"; }

is_ready() { [[ $(cat "/proc/$(<"$1.pid")/comm") == sleep ]]; }
make_namespaces() {
  HOST_OF_TEST=$work unshare --net --mount --uts --ipc sleep 600 &
  echo $! >"$1.pid"
  disown
  eventually "the namespaces of $1" is_ready "$1"
}

# Slurm's daemons rewrite their environment, so they are found by the network namespace that they are in.
end_processes_on_the_hosts() {
  local holder space
  for holder in $(processes_with "HOST_OF_TEST=$work"); do
    space=$(readlink "/proc/$holder/ns/net") || continue
    [[ $space != "$(readlink /proc/self/ns/net)" ]] || continue
    find /proc/[0-9]*/ns/net -lname "${space//[][]/?}" 2>/dev/null | cut -d/ -f3 | xargs -r kill -KILL 2>/dev/null || true
  done
}

make_host() {
  make_namespaces "$1"
  on switch ip link add "$1" type veth peer name eth0 netns "$(<"$1.pid")"
  on switch ip link set "$1" master bridge0 up
  on "$1" sh -ec "hostname $1; mount --bind etc-hosts /etc/hosts; mount -t tmpfs none /dev/shm
    ip address add $2/24 dev eth0; ip link set eth0 up; ip link set lo up"
  echo "$2 $1" >>etc-hosts
}

make_hosts() {
  ((EUID == 0)) || skip "network namespaces need root"
  unshare --net --mount true || skip "this system allows no network namespaces"
  trap 'end_processes_on_the_hosts; clean_up' EXIT
  make_namespaces switch
  on switch ip link add bridge0 up type bridge
  printf '127.0.0.1 localhost\n192.0.2.9 absent\n' >etc-hosts
  make_host alpha 192.0.2.1
  make_host beta 192.0.2.2
  make_host gamma 192.0.2.3
  mkdir 'my äpp' bin
  on alpha mount -t tmpfs none 'my äpp'
  on alpha "$java_home/bin/jar" --create --file 'my äpp/äpp 1.jar' -C "$classes" .
  program=(-cp "$work/my äpp/äpp 1.jar")
  ! on beta test -e "${program[1]}" || fail "beta has the program too"

  # As ssh does, this gives the command to a shell with a fresh environment. Other hosts are left to the real one.
  cat >bin/ssh <<SCRIPT
#!/usr/bin/env bash
arguments=("\$@")
while [[ \$1 == -* ]]; do [[ \$1 != -o ]] || shift; shift; done
[[ -f $work/\$1.pid ]] || exec env -u LD_LIBRARY_PATH $(command -v ssh) -F none "\${arguments[@]}"
exec nsenter --target "\$(<"$work/\$1.pid")" --net --mount --uts --ipc env -i PATH=/usr/bin:/bin HOME=/ TMPDIR=$work/tmp \\
  sh -c "\${*:2}"
SCRIPT
  chmod +x bin/ssh
  launch_through=(nsenter --target "$(<alpha.pid)" --net --mount --uts --ipc
    env -C "$work" "PATH=$work/bin:$PATH" 'UCX_TLS=tcp,self')
}

nothing_is_left_on_the_hosts() {
  eventually "the job's processes to end" no_process_is_left
  for host in alpha beta gamma; do
    [[ -z $(on "$host" ls -A /dev/shm) ]] || fail "shared memory is left on $host"
  done
}

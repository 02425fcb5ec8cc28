# Debian's Slurm on the made hosts alpha and beta, with its own daemons, key and files. scripts/fetch-slurm supplies it.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

# shellcheck source=/dev/null
source "$sources/made_hosts.sh"

slurm=$build/slurm/usr
slurm_libraries=$slurm/lib/x86_64-linux-gnu

# with_slurm HOST COMMAND...
with_slurm() {
  on "$1" "PATH=$slurm/bin:$slurm/sbin:$PATH" "SLURM_CONF=$work/slurm.conf" "TMPDIR=$work/tmp" UCX_TLS=tcp,self \
    "LD_LIBRARY_PATH=$slurm_libraries/slurm-wlm:$slurm_libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "${@:2}"
}
run() { with_slurm alpha "$@"; }

# proctrack/linuxproc signals every process of a job, srun among them, which is the hardest case.
configure_slurm() {
  cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=alpha
SlurmUser=root
AuthInfo=socket=$work/munge.socket
PluginDir=$slurm_libraries/slurm-wlm
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool-%n
SlurmctldPidFile=$work/slurmctld.pid-file
SlurmdPidFile=$work/slurmd-%n.pid-file
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
MessageTimeout=60
KillWait=120
ReturnToService=2
NodeName=alpha,beta CPUs=4
PartitionName=all Nodes=ALL Default=YES
CONF
  echo 'CgroupPlugin=cgroup/v1' >cgroup.conf # Unused, but that of version 2 would ask for systemd.
  mkdir state spool-alpha spool-beta
}

# start_daemon HOST COMMAND...
start_daemon() {
  with_slurm "$@" >"$2-$1.daemon" 2>&1 &
  disown
}

hosts_are_idle() { [[ $(run sinfo --noheader --states=idle --format=%D 2>/dev/null) == 2 ]]; }
controller_listens() { [[ -n $(on alpha ss --no-header --listening --tcp 'sport = 6817') ]]; }

start_slurm() {
  [[ -d $slurm ]] || skip "Slurm is not in $build/slurm; scripts/fetch-slurm puts it there"
  make_hosts
  configure_slurm
  (umask 077 && head -c 128 /dev/urandom >munge.key)
  start_daemon alpha munged --foreground --force "--socket=$work/munge.socket" "--key-file=$work/munge.key" \
    "--pid-file=$work/munged.pid-file" "--seed-file=$work/munge.seed"
  eventually munged test -S munge.socket
  start_daemon alpha slurmctld-wlm -D
  eventually slurmctld controller_listens
  for host in alpha beta; do start_daemon "$host" slurmd-wlm -D -d "$slurm/sbin/slurmstepd-wlm"; done
  eventually "the hosts to register" hosts_are_idle
}

# submit NAME [OPTION...] runs Checkpoint on both hosts.
submit() {
  printf '#!/bin/bash\nexec %q --placement=spread --stats=%q -cp %q Checkpoint %q 1500\n' \
    "$launcher" "$1.json" "$classes" "$1" >"$1.batch"
  run sbatch --parsable --nodes 2 --output out --error err --open-mode append "${@:2}" "$1.batch" >"$1.id"
}

job_is_over() { [[ -z $(run squeue --noheader --jobs "$(<"$1.id")") ]]; }

# await_exit_code NAME STATUS:SIGNAL
await_exit_code() {
  eventually "the job $1 to end" job_is_over "$1"
  run scontrol show job "$(<"$1.id")" >shown
  grep -q "ExitCode=$2\$" shown || fail "expected the exit code $2: $(<shown)"
}

cancelling_saves_the_checkpoint() {
  submit run
  await_log run ready
  run scancel --batch --signal=USR1 "$(<run.id)"
  await_log run USR1
  run scancel --signal=USR2 "$(<run.id)" # Only to the step, which is Open MPI's daemon on beta.
  await_log run USR2
  run scancel "$(<run.id)"
  await_exit_code run 143:0
  log_is run ready USR1 USR2 'saved 120000'
  holds run.json '.nodes | length == 2 and all(.java_threads > 0)'
}

case_slurm_sbatch_and_scancel() {
  start_slurm
  cancelling_saves_the_checkpoint
}

case_slurm_with_open_mpi_five() {
  use_open_mpi_5
  start_slurm
  cancelling_saves_the_checkpoint
}

case_slurm_srun() {
  start_slurm
  ! run timeout 60 srun --nodes 2 "$launcher" -cp "$classes" Echo >out 2>err || fail "two launchers ran"
  grep -qF "sbatch --nodes 2 --wrap 'exec cojvm-launch" err || fail "expected the right command"

  touch advised.finish
  run sbatch --parsable --nodes 2 --output out --wrap "exec ${launcher@Q} -cp ${classes@Q} Checkpoint advised" >advised.id
  await_exit_code advised 0:0
  log_is advised ready 'saved 120000'

  # A step of one task keeps to its own host, even if that is not the allocation's first.
  run sbatch --parsable --nodes 2 --output out --wrap \
    "srun --nodes 1 --ntasks 1 --nodelist beta ${launcher@Q} -n 2 -cp ${classes@Q} Checkpoint step 500" >step.id
  await_log step ready
  run scancel --signal=TERM "$(<step.id)"
  await_exit_code step 143:0
  log_is step ready 'saved 120000'
}

# Slurm looks at time limits every 30 s. They are shortened only once the handlers are in place.
case_slurm_warns_of_the_time_limit() {
  start_slurm
  submit batch --time 60 --signal B:USR1@600
  submit steps --time 60 --signal USR2@600
  submit late --time 60
  for name in batch steps late; do await_log "$name" ready; done
  for name in batch steps; do run scontrol update "JobId=$(<"$name.id")" TimeLimit=10; done
  eventually "an early end" run scontrol update "JobId=$(<late.id)" EndTime=now+2
  patience=120
  await_log batch USR1
  await_log steps USR2
  touch batch.finish steps.finish
  await_exit_code batch 0:0
  await_exit_code steps 0:0
  await_exit_code late 143:0
  grep -q JobState=TIMEOUT shown || fail "the time limit did not end it"
  log_is late ready 'saved 120000'
}

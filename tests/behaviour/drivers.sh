# GPUs with an old or a broken driver; see mock_driver.cpp.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

# use_driver CUDA_VERSION [FAILING_FUNCTION ERROR]
use_driver() {
  launch_through=(env "LD_LIBRARY_PATH=$build/tests/behaviour/mock_driver" "MOCK_CUDA_VERSION=$1"
    "MOCK_CUDA_FAILS=${2:-}" "MOCK_CUDA_ERROR=${3:-}")
}

check_says() {
  start_job --check
  await_status 0
  ! grep -q 'built without the CUDA Toolkit' out || skip "this build has no CUDA back end"
  grep -qxF "  GPUs        $1" out || fail "expected: $1"
}

case_the_oldest_driver_passes_the_check() {
  use_driver 12020
  check_says 'Mock GPU with 1.0 GiB (ran a kernel)'
  [[ $(<launches) == trial ]] || fail "expected one launch"
}

case_the_oldest_driver_runs_a_loop() {
  use_driver 12020
  check_says 'Mock GPU with 1.0 GiB (ran a kernel)'
  rm launches
  prints 3000 --parallel=cuda -cp "$classes" IdleLoop
  [[ -s launches && ! -s err ]] || fail "expected a launch, and no complaint"
}

case_an_older_driver_is_refused_by_name() {
  local reason='the CUDA driver is too old: it runs CUDA 11.4, and CoJVM needs 12.2 (driver 535)'
  use_driver 11040
  check_says "unusable: $reason"
  complains "the GPU of $(uname -n) cannot be used: " --parallel=cuda -cp "$classes" IdleLoop
  grep -qF -e "$reason" -e 'built without the CUDA Toolkit' err || fail "expected the reason"
}

case_an_unusable_gpu_is_reported_and_an_absent_one_is_not() {
  use_driver 12020 cuInit 803
  check_says 'unusable: cuInit failed: a mock failure'
  complains 'cannot be used: ' --parallel=cuda -cp "$classes" IdleLoop
  use_driver 12020 cuInit 100
  check_says 'none: cuInit failed: a mock failure'
  complains_once '--parallel=cuda needs a GPU' --parallel=cuda -cp "$classes" IdleLoop
  use_driver 12020 cuLaunchKernel 700
  check_says 'Mock GPU with 1.0 GiB (unusable: cuLaunchKernel failed: a mock failure)'
}

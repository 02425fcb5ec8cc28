#!/usr/bin/env bash
# Runs the @Parallel tests on a real GPU: on-device.sh [NODES...]
# COJVM_HOME names a build folder or an unpacked bundle, and JAVA_HOME the stock JDK.
set -euo pipefail
tests=$(cd "$(dirname "$0")/.." && pwd)
failures=0
home=${COJVM_HOME:-$tests/../build}

verdict() {
  local name=$1
  shift
  if "$@"; then
    echo "ok     $name"
  else
    echo "FAILED $name"
    failures=$((failures + 1))
  fi
}

verdict same-numbers.sh "$tests/gpu/same-numbers.sh" "${JAVA_HOME:+$JAVA_HOME/bin/}java" "$home"
for nodes in "${@:-1}"; do
  verdict "-n $nodes CudaSource.java" \
    timeout 200 "$home/bin/cojvm-launch" -n "$nodes" --parallel=cuda -cp "$home/lib/cojvm.jar" \
    "$tests/gpu/special/CudaSource.java"
  for program in "$tests"/gpu/*.java "$tests"/programs/parallel/*.java; do
    verdict "-n $nodes $(basename "$program")" \
      "$tests/compare-with-java" "${JAVA_HOME:+$JAVA_HOME/bin/}java" "$home" - "$program" \
      cuda --parallel=cuda -n "$nodes"
  done
done
((failures == 0))

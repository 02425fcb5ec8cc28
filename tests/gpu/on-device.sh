#!/usr/bin/env bash
# Runs the @Parallel tests on a real GPU: on-device.sh [NODES...]
# COJVM_HOME names a build folder or an unpacked bundle, and JAVA_HOME the stock JDK.
set -euo pipefail
tests=$(cd "$(dirname "$0")/.." && pwd)
failures=0
for nodes in "${@:-1}"; do
  for program in "$tests"/gpu/*.java "$tests"/programs/parallel/*.java; do
    if "$tests/compare-with-java" "${JAVA_HOME:+$JAVA_HOME/bin/}java" "${COJVM_HOME:-$tests/../build}" - "$program" \
      cuda --parallel=cuda -n "$nodes"; then
      echo "ok     -n $nodes $(basename "$program")"
    else
      echo "FAILED -n $nodes $(basename "$program")"
      failures=$((failures + 1))
    fi
  done
done
((failures == 0))

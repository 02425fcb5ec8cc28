#!/usr/bin/env bash
# Kernels give the same bits on cores and GPUs, on any number of nodes and devices, and in every round.
#   same-numbers.sh JAVA COJVM_HOME [OPTION FOR A SIMULATED GPU...]
set -euo pipefail
java=$1 home=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$java" -m jdk.compiler/com.sun.tools.javac.Main -cp "$home/lib/cojvm.jar" -d "$work" \
  "$(dirname "$0")/special/FixedOrder.java"

run() { timeout 200 "$home/bin/cojvm-launch" "$@" -Dcojvm.split.operations=1 -cp "$work" FixedOrder | sort -u; }

run --parallel=cuda "$@" >"$work/first"
cat "$work/first"
(($(wc -l <"$work/first") == 2))
run --parallel=cuda "$@" -n 3 -Dcojvm.simulated.devices=2 | diff "$work/first" -
run --parallel=auto "$@" | diff "$work/first" -
# Without a GPU in sight, Math is the interpreter's.
run --parallel=host -n 2 | grep sums | diff <(grep sums "$work/first") -

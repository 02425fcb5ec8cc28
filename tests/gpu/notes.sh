#!/usr/bin/env bash
# What stderr says of loops that run in order, and of conflicts: notes.sh JAVA COJVM_HOME
set -euo pipefail
java=$1 home=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$java" -m jdk.compiler/com.sun.tools.javac.Main -g -cp "$home/lib/cojvm.jar" -d "$work" \
  "$(dirname "$0")"/special/{Conflicts,PlainConflicts}.java
notes() { timeout 200 "$home/bin/cojvm-launch" -cp "$work" "$@" 2>&1 | sed 's/^cojvm: the @Parallel loop at //'; }
carries='since it carries the variable sum from one iteration to the next: mark it @Reduce'

notes Conflicts | diff - <(printf '%s\n' "Conflicts.main:13 runs in order, $carries" 66.0)
notes --parallel=off Conflicts | diff - <(echo 66.0)
notes --parallel=check Conflicts | diff - <(printf '%s\n' \
  'Conflicts.main:11 has a conflict: iteration 1 writes out[1] at line 11, and iteration 4 writes it at line 11' \
  "Conflicts.main:13 cannot be checked, $carries" 66.0)
for nodes in 1 2; do
  notes --parallel=check -n $nodes -Xmx32m PlainConflicts | diff - <(printf '%s\n' \
    'PlainConflicts.main:23 has a conflict: iteration 1 writes names[1] at line 23, and iteration 4 writes it at line 23' \
    "PlainConflicts.main:27 has a conflict: iteration 1 writes the field PlainConflicts\$Box.text at line 13, and \
iteration 4 reads it at line 13" \
    'PlainConflicts.main:32 has a conflict: iteration 1 writes names[1] at line 32, and iteration 4 reads it at line 32' \
    "$(notes --parallel=off PlainConflicts)")
done

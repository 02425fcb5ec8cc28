# shellcheck shell=bash
# Each tool's script prepares a job in an empty folder, runs it with the Java command that it is given, and prints a
# digest of the results.
set -euo pipefail
tools=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export threads=${THREADS:-2}
export jars=/usr/share/java

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Keeps a command's output in `log`, and shows its end on failure.
logged() {
  "$@" >log 2>&1 || {
    local status=$?
    tail -40 log >&2
    exit "$status"
  }
}

digest() { sha256sum | cut -c1-16; }

# reads COUNT SEED: prints a FASTQ file, and writes the genome that it is from to ref.fa.
reads() { python3 "$tools/reads.py" "$@"; }

#!/usr/bin/env bash
# BBMap indexes a genome, and maps reads to it.
# shellcheck source=bench/whole/tools/common.sh
source "$(dirname "$0")/common.sh"

reads 2500 2 >reads.fq
logged "$@" -ea -Xmx2g -cp "$jars/bbmap.jar" align2.BBMap ref=ref.fa nodisk k=12 in=reads.fq out=mapped.sam ordered=t \
  threads="$threads"
grep -v '^@PG' mapped.sam | digest

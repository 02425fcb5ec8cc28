#!/usr/bin/env bash
# FastQC reports on two FASTQ files, one for each thread.
# shellcheck source=bench/whole/tools/common.sh
source "$(dirname "$0")/common.sh"

reads 150000 2 >a.fq
reads 150000 3 >b.fq
logged "$@" -Xmx500m -Djava.awt.headless=true -Dfastqc.threads="$threads" -Dfastqc.unzip=true \
  -cp "$jars/fastqc.jar:$jars/commons-math3.jar:$jars/htsjdk.jar:$jars/jbzip2.jar" \
  uk.ac.babraham.FastQC.FastQCApplication a.fq b.fq
cat {a,b}_fastqc/{fastqc_data,summary}.txt | digest

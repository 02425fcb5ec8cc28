#!/usr/bin/env bash
# Compiles a program, runs it on stock java and on CoJVM, and checks CoJVM's output and its statistics.
#
#   expect-statistics.sh JAVA COJVM_HOME Program.java BACKEND [LAUNCHER OPTION...]
#
# Comment lines in the program add to the check:
#   // options: -Xmx64m    options for both sides
#   // offloaded: 2        so many loop nests must run on BACKEND
#   // expect: FILTER      a jq filter that must hold; it may use $backend, and region(METHOD) for a method's loop
set -euo pipefail
java=$1 home=$2 source=$3 backend=$4
shift 4

directive() { sed -n "s|^// $1: *||p" "$source"; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
read -ra options <<<"$(directive options)"
main=$(basename "$source" .java)

"$java" -m jdk.compiler/com.sun.tools.javac.Main -g -encoding UTF-8 -cp "$home/lib/cojvm.jar" -d "$work" "$source"
"$java" -XX:-OmitStackTraceInFastThrow "${options[@]}" -cp "$work" "$main" >"$work/stock"
[[ -s $work/stock ]]
timeout 200 "$home/bin/cojvm-launch" "--stats=$work/stats.json" "$@" "${options[@]}" -cp "$work" "$main" >"$work/ours"
diff -u "$work/stock" "$work/ours"

# shellcheck disable=SC2016 # These are jq's variables.
helpers='def region($method): first(.regions[] | select(.name | contains("." + $method + ":"))) // error($method);'
{
  directive expect
  directive offloaded | sed "s/.*/[.regions[] | select(.backend == \$backend)] | length >= &/"
} | while read -r filter; do
  jq -e --arg backend "$backend" "$helpers $filter" "$work/stats.json" >/dev/null && continue
  echo "not so: $filter" >&2
  cat "$work/stats.json" >&2
  exit 1
done

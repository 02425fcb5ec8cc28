# The JDKs of Java 21 and 25; tests/releases runs programs on them.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

# serves_as_a_jdk RELEASE
serves_as_a_jdk() {
  local jdk home
  jdk=$("$sources/../../scripts/find-jdk" "$1") || skip "there is no JDK $1"
  "$jdk/bin/jimage" extract --dir modules \
    --include 'regex:/(java.(base|instrument|management|rmi)|jdk.(incubator.vector|management))/.*' "$jdk/lib/modules"
  COJVM_TESTED_MODULES=modules COJVM_TESTED_RELEASE=$1 "$build/tests/jdk/jdk_test" >out || fail "it lacks what the VM needs"

  export XDG_CACHE_HOME=$work/cache
  home=$("$launcher" --java-home "$jdk" --print-java-home)
  "$home/bin/java" -version 2>&1 | grep -q "^openjdk version \"$1" || fail "the home has another JDK"
  cat >Preview.java <<'END'
void main() { System.out.println(Runtime.version().feature() + " " + System.getProperty("java.home")); }
END
  [[ $("$home/bin/java" --enable-preview --source "$1" Preview.java 2>err) == "$1 $home" ]] || fail "no preview from source"

  mkdir marked
  cp "$classes/Echo.class" marked
  # shellcheck disable=SC2059 # The format has the byte.
  printf "\\xff\\xff\\x00\\x$(printf %x $(($1 + 44)))" | dd of=marked/Echo.class bs=1 seek=4 conv=notrunc status=none
  complains "it needs Java $1, and --java-home" -cp marked Echo
  complains "try running with '--enable-preview'" --java-home "$home" -cp marked Echo
}

case_java_twenty_one_serves() { serves_as_a_jdk 21; }

case_java_twenty_five_serves() { serves_as_a_jdk 25; }

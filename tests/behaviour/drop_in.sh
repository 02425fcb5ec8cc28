# CoJVM in the place of the java command.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

lines() { printf '%s\n' "$@"; }

case_the_java_home_is_cojvm() {
  local home version
  home=$("$launcher" --print-java-home)
  version=$(sed -n 's/^JAVA_VERSION="\(.*\)"/\1/p' "$java_home/release")
  ln -s "$home/bin/java" linked
  ./linked -version >out 2>err
  [[ ! -s out && $(head -1 err) == "openjdk version \"$version\""* ]] || fail "-version has another form"
  [[ $(./linked --version) == "openjdk $version"*'CoJVM 64-Bit'* ]] || fail "--version has another form"
  ./linked -XshowSettings:properties -version 2>&1 | grep -x " *java.home = $home" >/dev/null || fail "no settings"
  "$home/bin/javac" -version >/dev/null || fail "the home has no compiler"

  launcher=$home/bin/java
  COJVM_OPTIONS='-n 2 --stats' prints "$(lines CoJVM 0)" -cp "$classes" DropIn child
  (($(grep -c 'node 1' err) >= 2)) || fail "parent and child do not both have two nodes"
}

case_options_come_from_the_environment() {
  JAVA_TOOL_OPTIONS="-Da=tool -Db=tool -Dc=tool '-Dd=x y'" JDK_JAVA_OPTIONS='-Db=jdk -Dc=jdk' _JAVA_OPTIONS=-Dc=last \
    prints "$(lines tool jdk last 'x y')" -Dc=line -cp "$classes" DropIn a b c d
  grep -qx 'Picked up _JAVA_OPTIONS: -Dc=last' err || fail "no note"
}

case_hotspot_flags_are_honoured() {
  prints "$(lines 7 64 refused)" -XX:ParallelGCThreads=1 -XX:+UseG1GC -Xshare:auto -XX:ActiveProcessorCount=7 \
    -XX:MaxRAM=128m -XX:MaxRAMPercentage=50.0 -XX:MaxDirectMemorySize=1m -verbose:gc -cp "$classes" \
    DropIn processors heap direct
  grep -q 'collected the heap' err || fail "no collection is reported"
  start_job -Xmx32m -XX:+ExitOnOutOfMemoryError -cp "$classes" DropIn fill
  await_status 3
  grep -q 'Terminating due to java.lang.OutOfMemoryError' out || fail "no reason"
}

case_modules_and_the_boot_class_path() {
  mkdir -p app/app lib/lib patch/lib base/java/util
  echo 'module app { requires lib; }' >app/module-info.java
  echo 'package app; public class Main { public static void main(String[] a) {
    System.out.println(Main.class.getModule() + " " + lib.Name.get()); } }' >app/app/Main.java
  echo 'module lib { exports lib; }' >lib/module-info.java
  echo 'package lib; public class Name { public static String get() { return "plain"; } }' >lib/lib/Name.java
  echo 'package lib; public class Name { public static String get() { return java.util.Extra.get(); } }' >patch/lib/Name.java
  echo 'package java.util; public class Extra { public static String get() { return "patched"; } }' >base/java/util/Extra.java
  "$java_home/bin/javac" -d modules --module-source-path . -m app,lib
  "$java_home/bin/javac" -d patches --patch-module java.base=base base/java/util/Extra.java
  "$java_home/bin/javac" -d lib-patches --patch-module java.base=patches patch/lib/Name.java
  prints 'module app plain' -n 2 -p modules -m app/app.Main
  prints 'module app patched' --module-path=modules --patch-module lib=lib-patches --patch-module java.base=patches \
    --module app/app.Main

  "$java_home/bin/jar" --create --file boot.jar -C "$classes" DropIn.class
  prints null -Xbootclasspath/a:absent -Xbootclasspath/a:boot.jar DropIn loader
}

case_an_agent_transforms_classes() {
  lines 'Premain-Class: DropIn' 'Can-Retransform-Classes: true' >manifest
  "$java_home/bin/jar" --create --file agent.jar --manifest manifest -C "$classes" DropIn.class
  prints "$(lines other-text 'done')" -n 2 -javaagent:agent.jar=other-text -cp "$classes" DropIn greet
  "$java_home/bin/jar" --create --file plain.jar -C "$classes" DropIn.class
  complains 'has no Premain-Class' -javaagent:plain.jar -cp "$classes" DropIn
}

case_a_profile_has_the_stacks_of_all_nodes() {
  prints 'done' -n 2 --profile=stacks -cp "$classes" DropIn spin
  grep -q '^node 0;.* [0-9]*$' stacks || fail "no samples of the first node"
  grep -q '^node 1;java.lang.Thread.run;DropIn.spin.* [0-9]*$' stacks || fail "no samples of the thread: $(<stacks)"
}

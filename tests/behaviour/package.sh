# What is built and installed.
# shellcheck shell=bash disable=SC2154,SC2034 # run-case sets and uses the variables.

# runs_the_demo PREFIX, as an ordinary user.
runs_the_demo() {
  chmod a+rx "$work"
  chmod a+rwx tmp
  ((EUID != 0)) || launch_through=(setpriv --reuid nobody --regid nogroup --clear-groups env HOME=/nonexistent)
  launcher=$1/bin/cojvm-launch
  prints "$("$java_home/bin/java" -cp "$1/lib/cojvm/examples" Blur)" -n 2 -cp "$1/lib/cojvm/examples" Blur
  [[ $("$launcher" --print-java-home) == "$1/lib/cojvm/java-home" ]] || fail "it has no Java home"
  [[ $1/lib/cojvm/java-home/bin/java -ef $launcher ]] || fail "its Java home leads elsewhere"
  ! ldd "$1/lib/cojvm/bin/cojvm-node" | grep -F "$build" || fail "the installed node uses the build folder"
}

case_an_installation_runs_the_demo() {
  cmake --install "$build" --prefix "$work/my prefix" >out 2>err || fail "cannot install"
  runs_the_demo "$work/my prefix"
  grep -q '<artifactId>cojvm</artifactId>' 'my prefix/lib/cojvm/lib/cojvm.pom' || fail "no POM"
  groff -man -Tascii -P-cbou -ww 'my prefix/share/man/man1/cojvm-launch.1' >out 2>err
  [[ ! -s err ]] || fail "the manual page is malformed"
  for text in '--hostfile FILE' '-XmxSIZE' 'EXIT STATUS'; do
    grep -qx -- " *$text" out || fail "the manual page lacks $text"
  done
}

# The bundle's own binaries, and the libraries that it takes along.
case_the_binaries_run_on_older_systems() {
  grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release || skip "the floor is that of a build on Debian 12"
  local check=$sources/../../scripts/check-portable
  mapfile -t libraries < <(ldd "$build/lib/libjvm.so" |
    awk '$1 ~ /^lib(fmt|gmp|isal|nettle|sigsegv|z|zstd)\.so/ { print $3 }')
  "$check" "$build"/bin/cojvm-{launch,node} "$build"/lib/*.so "${libraries[@]}" 2>err || fail "they need a newer system"
  ! "$check" /usr/lib/x86_64-linux-gnu/libstdc++.so.6 2>err || fail "the check finds nothing"
  grep -q 'needs GLIBC_2.36, for: arc4random' err || fail "the symbol is not named"
}

case_the_debian_package_runs_the_demo() {
  command -v dpkg-shlibdeps >/dev/null || skip "not a Debian system"
  cpack --config "$build/CPackConfig.cmake" -B "$work" >out 2>err || fail "cannot pack"
  dpkg-deb --field cojvm_*.deb Depends >out
  for package in openjdk-17-jre-headless openmpi-bin libopenmpi3 libucx0 libsigsegv2 libgmp10 libisal2 libnettle8; do
    grep -qw "$package" out || fail "it does not depend on $package"
  done
  dpkg-deb --extract cojvm_*.deb root
  runs_the_demo "$work/root/usr"
}

case_an_include_of_a_higher_layer_fails_the_build() {
  mkdir -p low/deep high
  echo '#include "low/deep/a.hpp"' >high/b.cpp
  local check=(cmake "-DROOT=$work" '-DLAYERS=low;high' -P "$sources/../../cmake/CheckLayers.cmake")
  "${check[@]}" || fail "a downward include was refused"
  echo '#include "high/b.hpp"' >low/deep/a.hpp
  ! "${check[@]}" 2>err || fail "an upward include was accepted"
  grep -q 'low/deep/a.hpp uses a higher layer' err || fail "the file is not named"
}

# Each program's output under cojvm-launch must equal stock java's.
file(GLOB sources CONFIGURE_DEPENDS */*.java)
set(jars asm disruptor guava h2 jctools-core)
list(TRANSFORM jars REPLACE ".+" "/usr/share/java/\\0.jar")
list(JOIN jars ":" class_path)
# The libraries' own class files and manifests cause the warnings that are switched off.
add_custom_command(OUTPUT classes.stamp DEPENDS ${sources} VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf classes
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:all,-classfile,-path -Werror -encoding UTF-8 -proc:none -d classes
          -cp ${class_path} -sourcepath ${PROJECT_SOURCE_DIR}/api ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch classes.stamp)

add_library(userlibrary MODULE platform/user_library.cpp)
add_library(nativerules MODULE platform/native_rules.cpp)
foreach(library userlibrary nativerules)
  target_include_directories(${library} SYSTEM PRIVATE ${COJVM_JAVA_HOME}/include ${COJVM_JAVA_HOME}/include/linux)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
add_custom_target(test_programs ALL DEPENDS classes.stamp userlibrary nativerules)

# program_tests(MODE NODES n GROUPS group... [OPTIONS option...] [ENVIRONMENT name=value...])
function(program_tests mode)
  cmake_parse_arguments(ARG "" "NODES" "GROUPS;OPTIONS;ENVIRONMENT" ${ARGN})
  foreach(group ${ARG_GROUPS})
    file(GLOB programs ${group}/*.java)
    foreach(program ${programs})
      cmake_path(GET program STEM name)
      cojvm_program_test(${mode}/${group}/${name} ${program} ${ARG_NODES} ${ARG_OPTIONS})
      set_tests_properties(${mode}/${group}/${name} PROPERTIES ENVIRONMENT "${ARG_ENVIRONMENT}")
    endforeach()
  endforeach()
endfunction()

set(suite language threads litmus memory process platform parallel)
program_tests(one-node NODES 1 GROUPS ${suite} libraries)
program_tests(three-nodes NODES 3 GROUPS ${suite} libraries)
program_tests(placed NODES 2 GROUPS libraries OPTIONS --placement=auto)
program_tests(moving NODES 3 GROUPS threads litmus OPTIONS --stress move-threads)
program_tests(interpreted NODES 1 GROUPS language OPTIONS -Xint)
program_tests(baseline NODES 1 GROUPS language memory OPTIONS --stress baseline-only)
# With several nodes, ordered stores take another way to their cards.
cojvm_program_test(baseline/two-nodes/OldToYoung ${CMAKE_CURRENT_SOURCE_DIR}/memory/OldToYoung.java 2
  --stress baseline-only)
program_tests(quick NODES 1 GROUPS language OPTIONS --stress quick-only)
program_tests(tcp NODES 2 GROUPS threads litmus ENVIRONMENT UCX_TLS=tcp,self UCX_NET_DEVICES=lo)

# By default the programs take the stress modes in turn, which keeps the suite's time down.
option(COJVM_FULL_STRESS "Run every test program under every stress mode" OFF)
set(stress_modes collect-often compile-at-once delay-messages tiny-page-cache)
list(TRANSFORM suite APPEND /*.java OUTPUT_VARIABLE patterns)
file(GLOB programs RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})
foreach(program ${programs})
  list(POP_FRONT stress_modes modes)
  list(APPEND stress_modes ${modes})
  if(COJVM_FULL_STRESS)
    set(modes ${stress_modes} baseline-only quick-only move-threads)
  endif()
  cmake_path(REMOVE_EXTENSION program OUTPUT_VARIABLE name)
  foreach(mode ${modes})
    cojvm_program_test(${mode}/${name} ${CMAKE_CURRENT_SOURCE_DIR}/${program} 2 --stress ${mode})
  endforeach()
endforeach()

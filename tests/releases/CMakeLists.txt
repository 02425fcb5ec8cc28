# The class libraries of Java 21 and 25. A test is skipped if scripts/find-jdk finds no such JDK.

# release_test(RELEASE MODE Program.java [option...])
function(release_test release mode program)
  cmake_path(GET program STEM name)
  add_test(NAME java-${release}/${mode}/${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on-jdk ${release}
    ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${program} ${ARGN})
  set_tests_properties(java-${release}/${mode}/${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endfunction()

foreach(release 21 25)
  foreach(program ForeignCalls SharedArenas Trips VirtualThreads)
    release_test(${release} three-nodes ${program}.java -n 3)
  endforeach()
  foreach(program NewLanguage Vectors YieldsEverywhere)
    release_test(${release} one-node ${program}.java)
  endforeach()
  foreach(program language/ReflectiveAccess language/StackTraces memory/WeakAndCleaner parallel/Transcendentals
      platform/UserLibrary threads/BarrierInPool threads/ExecutorsAndFutures threads/ForkJoinWork)
    release_test(${release} two-nodes ../programs/${program}.java -n 2 --placement=auto)
  endforeach()
endforeach()

release_test(21 one-node VirtualThreads.java)
release_test(25 one-node ForeignCalls.java)
release_test(25 one-node SharedArenas.java)
release_test(21 collect-often YieldsEverywhere.java -n 2 --stress collect-often)
release_test(25 compile-at-once YieldsEverywhere.java -n 2 --stress compile-at-once)

# cojvm_statistics_test(NAME Program.java BACKEND [option...]): see tests/expect-statistics.sh.
function(cojvm_statistics_test name program backend)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/expect-statistics.sh ${COJVM_JAVA_HOME}/bin/java
    ${PROJECT_BINARY_DIR} ${program} ${backend} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

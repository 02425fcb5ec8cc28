# cojvm_statistics_test(NAME Program.java BACKEND [option...]): see tests/compare-with-java.
function(cojvm_statistics_test name program backend)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/compare-with-java ${COJVM_JAVA_HOME}/bin/java
    ${PROJECT_BINARY_DIR} - ${program} ${backend} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

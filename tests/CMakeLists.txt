include(${PROJECT_SOURCE_DIR}/cmake/Sanitizers.cmake)

# cojvm_program_test(NAME Program.java NODES [option...]): compares cojvm-launch with stock java. The calling folder's
# build puts the program in its classes/.
function(cojvm_program_test name program nodes)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/compare-with-java ${COJVM_JAVA_HOME}/bin/java
    ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_BINARY_DIR} ${program} host -n ${nodes} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

# cojvm_statistics_test(NAME Program.java BACKEND [option...]): see tests/compare-with-java.
function(cojvm_statistics_test name program backend)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/compare-with-java ${COJVM_JAVA_HOME}/bin/java
    ${PROJECT_BINARY_DIR} - ${program} ${backend} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# What users see of whole runs, where there is no stock output to compare with.
file(GLOB sources CONFIGURE_DEPENDS *.java)
list(APPEND sources ${PROJECT_SOURCE_DIR}/tests/programs/support/Elsewhere.java)
add_custom_command(OUTPUT classes.stamp DEPENDS ${sources}
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:all -Werror -d classes ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch classes.stamp)
add_custom_target(behaviour_programs ALL DEPENDS classes.stamp)

file(STRINGS runs.sh cases REGEX "^case_[a-z_]+\\(\\)")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runs.sh)
list(TRANSFORM cases REPLACE "case_([a-z_]+).*" "\\1")
foreach(case ${cases})
  add_test(NAME behaviour/${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/runs.sh ${case} $<TARGET_FILE:cojvm-launch>
    ${CMAKE_CURRENT_BINARY_DIR}/classes ${COJVM_JAVA_HOME})
  set_tests_properties(behaviour/${case} PROPERTIES TIMEOUT 300)
endforeach()

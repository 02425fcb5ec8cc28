# What users see of whole runs, where there is no stock output to compare with.
file(GLOB sources CONFIGURE_DEPENDS *.java)
list(APPEND sources ${PROJECT_SOURCE_DIR}/tests/programs/support/Elsewhere.java)
add_custom_command(OUTPUT classes.stamp DEPENDS ${sources}
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:all -Werror -encoding UTF-8 -proc:none -sourcepath ${PROJECT_SOURCE_DIR}/api
          -XDignore.symbol.file -d classes ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch classes.stamp)
set(libraries fall_at_start no_gate odd_host unmap_probe)
foreach(library ${libraries})
  add_library(${library} MODULE ${library}.cpp)
  set_target_properties(${library} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
target_include_directories(unmap_probe SYSTEM PRIVATE ${COJVM_JAVA_HOME}/include ${COJVM_JAVA_HOME}/include/linux)
target_link_libraries(unmap_probe PRIVATE ucm)
add_executable(stray_client stray_client.cpp)
target_link_libraries(stray_client PRIVATE cojvm_dsm PkgConfig::UCX)
set_target_properties(stray_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} ENABLE_EXPORTS ON)
include(MockDriver.cmake)
add_custom_target(behaviour_programs ALL DEPENDS classes.stamp ${libraries} stray_client mock_driver)

file(GLOB scripts CONFIGURE_DEPENDS *.sh)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script ${scripts})
  file(STRINGS ${script} cases REGEX "^case_[a-z_]+\\(\\)")
  list(TRANSFORM cases REPLACE "case_([a-z_]+).*" "\\1")
  foreach(case ${cases})
    add_test(NAME behaviour/${case}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run-case ${script} ${case} ${PROJECT_BINARY_DIR} ${COJVM_JAVA_HOME})
    set_tests_properties(behaviour/${case} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77)
  endforeach()
endforeach()

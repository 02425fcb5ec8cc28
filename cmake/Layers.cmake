# cojvm_layer(NAME [USES target...]): the library cojvm_NAME, from every source under the calling folder.
function(cojvm_layer name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(cojvm_${name} STATIC ${sources})
  target_include_directories(cojvm_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(cojvm_${name} PUBLIC ${ARG_USES})
endfunction()

# cojvm_unit_test(NAME [USES target...]): the GoogleTest program NAME_test, from the calling folder's sources.
function(cojvm_unit_test name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name}_test PRIVATE ${ARG_USES} GTest::gtest_main)
  add_test(NAME unit/${name} COMMAND ${name}_test)
  set_tests_properties(unit/${name} PROPERTIES TIMEOUT 300)
endfunction()

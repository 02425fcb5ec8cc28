# cojvm_layer(FOLDER [USES target...]): the library of every source under a layer's folder. That of vm/model is
# cojvm_vm_model.
function(cojvm_layer folder)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  string(REPLACE / _ name ${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  add_library(cojvm_${name} STATIC ${sources})
  target_include_directories(cojvm_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(cojvm_${name} PUBLIC ${ARG_USES})
  add_dependencies(cojvm_${name} check_layers)
endfunction()

# The target check_layers, which fails if a file breaks a rule of CheckLayers.cmake.
function(cojvm_enforce_layers)
  list(TRANSFORM COJVM_FOLDERS APPEND /*.?pp OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(script ${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake)
  add_custom_command(OUTPUT layers.stamp DEPENDS ${script} ${sources} VERBATIM COMMENT "Checking the layers"
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DLAYERS=${COJVM_LAYERS}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch layers.stamp)
  add_custom_target(check_layers DEPENDS layers.stamp)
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

# A second copy of the protocol, the heap and the monitors, under the address and undefined-behaviour sanitizers.
set(sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(cojvm_sanitized OBJECT)
foreach(layer hlrc threads heap monitors)
  target_sources(cojvm_sanitized PRIVATE $<TARGET_PROPERTY:cojvm_${layer},SOURCES>)
endforeach()
set_target_properties(cojvm_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(cojvm_sanitized PUBLIC ${sanitizer_flags} -O1)
target_link_options(cojvm_sanitized PUBLIC ${sanitizer_flags})
target_link_libraries(cojvm_sanitized PUBLIC cojvm_dsm)

# cojvm_sanitized_test(NAME [USES target...]): the calling folder's tests again, as NAME_sanitized_test.
function(cojvm_sanitized_test name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_sanitized_test ${sources})
  set_target_properties(${name}_sanitized_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${name}_sanitized_test PRIVATE cojvm_sanitized ${ARG_USES})
  add_test(NAME sanitized/${name} COMMAND ${name}_sanitized_test)
  # The collector must find references on the real stack.
  set_tests_properties(sanitized/${name} PROPERTIES
    TIMEOUT 600 ENVIRONMENT "ASAN_OPTIONS=detect_stack_use_after_return=0;UCX_HANDLE_ERRORS=none;COJVM_SEEDS=60")
endfunction()

add_executable(message-passing message_passing.cpp)
target_compile_options(message-passing PRIVATE -O3 -march=native)
target_link_libraries(message-passing PRIVATE PkgConfig::OPEN_MPI fmt::fmt)

file(GLOB sources CONFIGURE_DEPENDS *.java)
add_custom_command(OUTPUT classes.stamp DEPENDS ${sources} VERBATIM
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -d classes -sourcepath ${PROJECT_SOURCE_DIR}/api -implicit:none ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch classes.stamp)
add_custom_target(suite_classes ALL DEPENDS classes.stamp)

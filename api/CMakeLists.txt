file(GLOB sources CONFIGURE_DEPENDS cojvm/*.java)
set(jar ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cojvm.jar)
add_custom_command(OUTPUT ${jar} DEPENDS ${sources}
  COMMAND ${CMAKE_COMMAND} -E rm -rf classes
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:all -Werror -d classes ${sources}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
  COMMAND ${COJVM_JAVA_HOME}/bin/jar --create --file ${jar} -C classes .)
add_custom_target(cojvm_api ALL DEPENDS ${jar})

file(GLOB sources CONFIGURE_DEPENDS *.java)
add_custom_command(OUTPUT classes.stamp DEPENDS ${sources} cojvm_api
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:all -Werror -d . -cp ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cojvm.jar ${sources}
  COMMAND ${CMAKE_COMMAND} -E touch classes.stamp)
add_custom_target(examples ALL DEPENDS classes.stamp)

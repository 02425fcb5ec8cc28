# cmake --install and cpack. Everything lies in a folder of its own, laid out as in the build: a libjvm.so on the
# system's library path could be loaded by a stock JDK.
set(home lib/cojvm)
# A run path that changed on installation would be padded with empty entries, which stand for the current folder.
set_target_properties(cojvm-launch cojvm-node jvm PROPERTIES
  INSTALL_RPATH $ORIGIN/../lib INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS cojvm-launch cojvm-node jvm loopback_only signal_shield
  RUNTIME DESTINATION ${home}/bin LIBRARY DESTINATION ${home}/lib)

configure_file(api/pom.xml.in ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cojvm.pom @ONLY)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cojvm.jar ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cojvm.pom
  ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cojvm-runtime.jar DESTINATION ${home}/lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/java-home DESTINATION ${home})
install(DIRECTORY examples/ ${PROJECT_BINARY_DIR}/examples/ DESTINATION ${home}/examples
  FILES_MATCHING PATTERN *.java PATTERN *.class PATTERN CMakeFiles EXCLUDE)
install(FILES README.md DESTINATION share/doc/cojvm)
install(FILES ${PROJECT_BINARY_DIR}/cojvm-launch.1 DESTINATION share/man/man1)
install(DIRECTORY docs DESTINATION share/doc/cojvm)

file(CREATE_LINK ../${home}/bin/cojvm-launch ${PROJECT_BINARY_DIR}/cojvm-launch.link SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/cojvm-launch.link DESTINATION bin RENAME cojvm-launch)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME cojvm)
set(CPACK_PACKAGE_CONTACT "The CoJVM project" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION "Runs an unmodified multithreaded Java program on several hosts, with one\n\
shared heap, and runs its @Parallel loops on their GPUs or cores.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION java)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "openjdk-17-jre-headless, openmpi-bin")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openjdk-17-jdk-headless)
include(CPack)

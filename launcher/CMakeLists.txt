find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# What both the launcher and the nodes need.
add_library(cojvm_handover STATIC handover.cpp hotspot_flags.cpp jdk.cpp option_table.cpp option_values.cpp report.cpp)
target_link_libraries(cojvm_handover PUBLIC cojvm_base PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(cojvm_handover PRIVATE COJVM_VERSION="${PROJECT_VERSION}")

add_library(cojvm_launcher STATIC
  argument_file.cpp command_line.cpp drop_in_home.cpp host_list.cpp hosts.cpp inlet.cpp janitor.cpp job.cpp
  job_record.cpp mpirun.cpp mpirun_log.cpp mpirun_settings.cpp own_options.cpp paths.cpp slurm.cpp)
target_link_libraries(cojvm_launcher PUBLIC cojvm_handover PRIVATE CLI11::CLI11)
target_compile_definitions(cojvm_launcher PRIVATE
  COJVM_JAVA_HOME="${COJVM_JAVA_HOME}" COJVM_VERSION="${PROJECT_VERSION}")
# This code runs once, and CLI11, JSON and regular expressions are slow to optimise.
target_compile_options(cojvm_handover PRIVATE -O0)
target_compile_options(cojvm_launcher PRIVATE -O0)

add_executable(cojvm-launch launch.cpp)
target_link_libraries(cojvm-launch PRIVATE cojvm_launcher)
add_library(loopback_only MODULE loopback_only.cpp)
add_library(signal_shield MODULE signal_shield.cpp)
target_include_directories(signal_shield PRIVATE ${PROJECT_SOURCE_DIR})
# The programs that load it should not get a C++ library with it.
target_link_options(signal_shield PRIVATE LINKER:--as-needed)

# Whole archives, because only the JDK's libraries call the JVM_* functions.
set(layers ${COJVM_LAYERS})
list(REMOVE_ITEM layers launcher)
list(TRANSFORM layers REPLACE / _)
list(TRANSFORM layers PREPEND cojvm_)
list(JOIN layers "," layer_list)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/node/libjvm.map)
add_library(jvm SHARED node/host_check.cpp node/identity.cpp node/joining.cpp node/node_main.cpp
  node/older_systems.cpp node/process_setup.cpp node/reporter.cpp node/signal_relay.cpp)
target_link_libraries(jvm PRIVATE ${layers} cojvm_handover PkgConfig::OPEN_MPI)
target_compile_definitions(jvm PRIVATE COJVM_VERSION="${PROJECT_VERSION}")
target_link_options(jvm PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:--build-id)
set_target_properties(jvm PROPERTIES LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,${layer_list}" LINK_DEPENDS ${exports})

add_executable(cojvm-node node/main.cpp)
target_include_directories(cojvm-node PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cojvm-node PRIVATE jvm)
add_dependencies(cojvm-launch cojvm-node cojvm_api cojvm_runtime loopback_only signal_shield)

# The launcher makes the home of its default JDK when it is first asked for.
add_custom_command(TARGET cojvm-launch POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/java-home
  COMMAND ${CMAKE_COMMAND} -E env --unset=COJVM_OPTIONS $<TARGET_FILE:cojvm-launch> --print-java-home)

set(manual ${PROJECT_BINARY_DIR}/cojvm-launch.1)
set(manual_writer ${PROJECT_SOURCE_DIR}/cmake/WriteManual.cmake)
add_custom_command(TARGET cojvm-launch POST_BUILD BYPRODUCTS ${manual} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DLAUNCHER=$<TARGET_FILE:cojvm-launch> -DVERSION=${PROJECT_VERSION}
    -DTEMPLATE=${CMAKE_CURRENT_SOURCE_DIR}/cojvm-launch.1.in -DOUTPUT=${manual} -P ${manual_writer})
set_target_properties(cojvm-launch PROPERTIES
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/cojvm-launch.1.in;${manual_writer}")

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(cojvm_handover STATIC handover.cpp)
target_link_libraries(cojvm_handover PUBLIC cojvm_base PRIVATE nlohmann_json::nlohmann_json)

add_library(cojvm_command_line STATIC argument_file.cpp command_line.cpp paths.cpp)
target_link_libraries(cojvm_command_line PUBLIC cojvm_base PRIVATE CLI11::CLI11)
target_compile_definitions(cojvm_command_line PRIVATE
  COJVM_JAVA_HOME="${COJVM_JAVA_HOME}" COJVM_VERSION="${PROJECT_VERSION}")
# It runs once, and CLI11 is slow to optimise.
target_compile_options(cojvm_command_line PRIVATE -O0)

add_executable(cojvm-launch job.cpp launch.cpp)
target_link_libraries(cojvm-launch PRIVATE cojvm_command_line cojvm_handover)

# Whole archives, because only the JDK's libraries call the JVM_* functions.
set(layers base hlrc dsm threads heap monitors vm jit gpu)
list(TRANSFORM layers PREPEND cojvm_)
list(JOIN layers "," layer_list)
add_library(jvm SHARED node_main.cpp)
target_link_libraries(jvm PRIVATE ${layers} nlohmann_json::nlohmann_json)
target_link_options(jvm PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/libjvm.map LINKER:--no-undefined)
set_target_properties(jvm PROPERTIES
  LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,${layer_list}" LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/libjvm.map)

add_executable(cojvm-node node_program.cpp)
target_link_libraries(cojvm-node PRIVATE jvm cojvm_handover PkgConfig::OPEN_MPI)
add_dependencies(cojvm-launch cojvm-node cojvm_api)

cmake_minimum_required(VERSION 3.25)
project(CoJVM VERSION 0.1.0 DESCRIPTION "Java virtual machine that spans a cluster and its GPUs" LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# The heap is untyped memory, and Java forbids fused multiply-add.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Werror -fno-strict-aliasing -ffp-contract=off)

set(COJVM_JAVA_HOME /usr/lib/jvm/java-17-openjdk-amd64 CACHE PATH "The OpenJDK 17 to build against and run")

find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
include(cmake/Layers.cmake)
enable_testing()

# Each may use only those before it.
set(COJVM_LAYERS base hlrc dsm threads heap monitors
  vm/classfile vm/model vm/runtime vm/interpreter vm/diagnosis vm/jdk vm/jni jit gpu launcher)
list(TRANSFORM COJVM_LAYERS REPLACE "/.*" "" OUTPUT_VARIABLE COJVM_FOLDERS)
list(REMOVE_DUPLICATES COJVM_FOLDERS)
cojvm_enforce_layers()
foreach(folder ${COJVM_FOLDERS})
  add_subdirectory(${folder})
endforeach()
add_subdirectory(api)
add_subdirectory(examples)
add_subdirectory(bench/suite)
add_subdirectory(tests)
include(cmake/Packaging.cmake)

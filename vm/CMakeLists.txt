pkg_check_modules(NUMERICS REQUIRED IMPORTED_TARGET gmp libisal nettle zlib)
find_package(nlohmann_json REQUIRED)

cojvm_layer(vm/classfile USES cojvm_base)
cojvm_layer(vm/model USES cojvm_vm_classfile)
cojvm_layer(vm/runtime USES cojvm_vm_model cojvm_monitors)
cojvm_layer(vm/interpreter USES cojvm_vm_runtime)
cojvm_layer(vm/diagnosis USES cojvm_vm_runtime nlohmann_json::nlohmann_json)
cojvm_layer(vm/jdk USES cojvm_vm_diagnosis cojvm_vm_interpreter PkgConfig::NUMERICS ${CMAKE_DL_LIBS})
cojvm_layer(vm/jni USES cojvm_vm_jdk)

target_include_directories(cojvm_vm_jni SYSTEM PRIVATE ${COJVM_JAVA_HOME}/include ${COJVM_JAVA_HOME}/include/linux)
set_source_files_properties(jdk/boot.cpp PROPERTIES COMPILE_DEFINITIONS COJVM_VERSION="${PROJECT_VERSION}")

foreach(layer runtime interpreter diagnosis jdk jni)
  target_compile_options(cojvm_vm_${layer} PRIVATE -Xclang -fno-pch-timestamp)
  target_precompile_headers(cojvm_vm_${layer} PRIVATE <algorithm> <atomic> <chrono> <condition_variable> <functional>
    <map> <memory> <mutex> <optional> <span> <string> <unordered_map> <vector> <fmt/core.h>)
endforeach()

# The parts of vm/jdk that are written in Java. The boot loader defines them.
file(GLOB sources CONFIGURE_DEPENDS jdk/java/cojvm/runtime/*.java)
set(jar ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cojvm-runtime.jar)
add_custom_command(OUTPUT ${jar} DEPENDS ${sources}
  COMMAND ${CMAKE_COMMAND} -E rm -rf classes
  COMMAND ${COJVM_JAVA_HOME}/bin/javac -Xlint:all -Werror -XDstringConcat=inline
    --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED -d classes ${sources}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
  COMMAND ${COJVM_JAVA_HOME}/bin/jar --create --file ${jar} -C classes .)
add_custom_target(cojvm_runtime ALL DEPENDS ${jar})

pkg_check_modules(FFI REQUIRED IMPORTED_TARGET libffi)
find_package(nlohmann_json REQUIRED)

cojvm_layer(vm USES cojvm_monitors)
target_link_libraries(cojvm_vm PRIVATE PkgConfig::FFI nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_include_directories(cojvm_vm SYSTEM PRIVATE ${COJVM_JAVA_HOME}/include ${COJVM_JAVA_HOME}/include/linux)
target_compile_definitions(cojvm_vm PRIVATE COJVM_VERSION="${PROJECT_VERSION}")
target_precompile_headers(cojvm_vm PRIVATE <algorithm> <atomic> <chrono> <condition_variable> <functional> <map> <memory>
  <mutex> <optional> <span> <string> <unordered_map> <vector> <fmt/core.h>)
target_compile_options(cojvm_vm PRIVATE -Xclang -fno-pch-timestamp)

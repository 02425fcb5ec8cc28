find_package(nlohmann_json REQUIRED)

cojvm_layer(gpu USES cojvm_jit)
target_link_libraries(cojvm_gpu PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_options(cojvm_gpu PRIVATE -Xclang -fno-pch-timestamp)
target_precompile_headers(cojvm_gpu PRIVATE ${llvm_common_headers} <llvm/Analysis/ScalarEvolution.h>
  <llvm/Analysis/ValueTracking.h> <llvm/IR/Dominators.h> <llvm/IR/InstIterator.h> <llvm/IR/IntrinsicInst.h> <algorithm>
  <chrono> <condition_variable> <functional> <list> <span> <unordered_map> <variant>)

# Kernels link our maths functions as bitcode, which only the Clang of the same LLVM is sure to write readably.
find_program(COJVM_BITCODE_COMPILER clang++-19 REQUIRED)
set(math_bitcode ${CMAKE_CURRENT_BINARY_DIR}/math.bc)
add_custom_command(OUTPUT ${math_bitcode} DEPENDS math/functions.cpp math/functions.hpp math/pair.hpp VERBATIM
  COMMAND ${COJVM_BITCODE_COMPILER} -std=c++20 -O2 -emit-llvm -c -I${PROJECT_SOURCE_DIR} -o ${math_bitcode}
    -ffp-contract=off -fno-math-errno -fno-exceptions -fno-stack-protector -fno-vectorize -fno-slp-vectorize
    ${CMAKE_CURRENT_SOURCE_DIR}/math/functions.cpp)
set_source_files_properties(math/functions.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
set_source_files_properties(math/bitcode.cpp PROPERTIES
  COMPILE_DEFINITIONS "COJVM_GPU_MATH=\"${math_bitcode}\"" OBJECT_DEPENDS ${math_bitcode})

# Only headers and NVIDIA's maths library come from the toolkit. The driver and NVRTC are loaded at run time.
set(toolkit_hints ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /usr/lib/nvidia-cuda-toolkit)
option(COJVM_CUDA "Build the CUDA back end if the CUDA Toolkit is installed" ON)
find_path(COJVM_CUDA_INCLUDE cuda.h HINTS ${toolkit_hints} PATH_SUFFIXES include)
find_file(COJVM_LIBDEVICE libdevice.10.bc HINTS ${toolkit_hints} PATH_SUFFIXES nvvm/libdevice libdevice)
if(COJVM_CUDA AND COJVM_CUDA_INCLUDE AND COJVM_LIBDEVICE)
  cmake_path(GET COJVM_CUDA_INCLUDE PARENT_PATH toolkit)
  set_source_files_properties(device/cuda_device.cpp device/nvrtc.cpp PROPERTIES
    COMPILE_DEFINITIONS "COJVM_LIBDEVICE=\"${COJVM_LIBDEVICE}\";COJVM_CUDA_HOME=\"${toolkit}\""
    COMPILE_OPTIONS "-isystem;${COJVM_CUDA_INCLUDE}")

  set(log_kernels ${CMAKE_CURRENT_BINARY_DIR}/log_kernels.ptx)
  add_custom_command(OUTPUT ${log_kernels} DEPENDS device/log_kernels.cu device/log_format.hpp VERBATIM
    COMMAND ${COJVM_BITCODE_COMPILER} -std=c++20 -O2 -Wall -Wextra -Werror -S -I${PROJECT_SOURCE_DIR} -o ${log_kernels}
      --cuda-device-only --cuda-gpu-arch=sm_50 --cuda-feature=+ptx78 --cuda-path=/nonexistent -nocudainc -nocudalib
      ${CMAKE_CURRENT_SOURCE_DIR}/device/log_kernels.cu)
  set_property(SOURCE device/cuda_device.cpp APPEND PROPERTY COMPILE_DEFINITIONS "COJVM_LOG_KERNELS=\"${log_kernels}\"")
  set_property(SOURCE device/cuda_device.cpp PROPERTY OBJECT_DEPENDS ${log_kernels})
else()
  message(STATUS "CUDA is left out: the CUDA Toolkit was not found or not wanted. @Parallel loops will use the cores.")
endif()

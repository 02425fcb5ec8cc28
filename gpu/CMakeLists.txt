find_package(nlohmann_json REQUIRED)

cojvm_layer(gpu USES cojvm_jit)
target_link_libraries(cojvm_gpu PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})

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
else()
  message(STATUS "CUDA is left out: the CUDA Toolkit was not found or not wanted. @Parallel loops will use the cores.")
endif()

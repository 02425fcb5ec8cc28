# LLVM is linked statically, so that a node needs no copy of it.
find_program(LLVM_CONFIG llvm-config-19 REQUIRED)
execute_process(COMMAND ${LLVM_CONFIG} --includedir
  OUTPUT_VARIABLE llvm_include OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${LLVM_CONFIG} --link-static --libfiles orcjit passes linker bitwriter native nvptx
  OUTPUT_VARIABLE llvm_libraries OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_libraries)
list(FILTER llvm_libraries EXCLUDE REGEX Polly)

add_library(cojvm_llvm INTERFACE)
target_include_directories(cojvm_llvm SYSTEM INTERFACE ${llvm_include})
target_link_libraries(cojvm_llvm INTERFACE ${llvm_libraries} z zstd ${CMAKE_DL_LIBS})

set(llvm_common_headers <llvm/Analysis/LoopInfo.h> <llvm/Analysis/TargetFolder.h> <llvm/IR/IRBuilder.h>
  <llvm/IR/Module.h> <deque> <map> <mutex> <set> <fmt/core.h> CACHE INTERNAL "")

find_package(asmjit REQUIRED)

cojvm_layer(jit USES cojvm_vm_interpreter cojvm_vm_diagnosis cojvm_llvm asmjit::asmjit)
# Compiled code reaches into JavaThread, which has base classes with data but none that is virtual.
target_compile_options(cojvm_jit PRIVATE -Wno-invalid-offsetof)
target_precompile_headers(cojvm_jit PRIVATE ${llvm_common_headers} <asmjit/x86.h> <llvm/IR/IntrinsicInst.h>)
target_compile_options(cojvm_jit PRIVATE -Xclang -fno-pch-timestamp)

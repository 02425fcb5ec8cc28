#include "gpu/math/bitcode.hpp"

asm(".pushsection .rodata\n"
    ".balign 16\n"
    "cojvm_gpu_math_begin: .incbin \"" COJVM_GPU_MATH
    "\"\n"
    "cojvm_gpu_math_end:\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char cojvm_gpu_math_begin[], cojvm_gpu_math_end[];

std::string_view cojvm::gpu::math::bitcode() { return {cojvm_gpu_math_begin, cojvm_gpu_math_end}; }

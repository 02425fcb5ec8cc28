#pragma once

namespace llvm {
class Module;
}

namespace cojvm::gpu {

/// Simplifies the module's iterations until their temporary objects are gone. Throws jit::Refusal if they are not.
void flatten_objects(llvm::Module& module);

}  // namespace cojvm::gpu

#pragma once

namespace llvm {
class Module;
}

namespace cojvm::gpu {

/// Turns those temporary objects into values that need no other optimisation first. Must precede `flatten_objects`.
void flatten_plain_objects(llvm::Module& module);

/// Simplifies the module's iterations until their temporary objects are gone. Throws jit::Refusal if they are not.
void flatten_objects(llvm::Module& module);

}  // namespace cojvm::gpu

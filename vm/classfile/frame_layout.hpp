#pragma once

// Which places of an activation may hold a reference, before an instruction of verified code.

#include <vector>

#include "vm/classfile/class_file.hpp"

namespace cojvm::vm {

/// The locals that hold a reference, whichever way led here. `arguments` says which did at the start.
std::vector<bool> reference_locals(const Code& code, const std::vector<bool>& arguments, std::uint32_t bci);

/// The locals that may still be read as references.
std::vector<bool> live_reference_locals(const Code& code, std::uint32_t bci);

/// For each place on the operand stack: false if it is part of a long or a double, whose second place keeps whatever
/// was there before. Empty if that is not known.
std::vector<bool> reference_operands(const ConstantPool& pool, const Code& code, std::uint32_t bci);

}  // namespace cojvm::vm

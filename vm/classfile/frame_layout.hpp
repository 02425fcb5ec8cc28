#pragma once

// Which places of an activation may hold a reference, before an instruction of verified code.

#include <vector>

#include "vm/classfile/class_file.hpp"

namespace cojvm::vm {

bool has_subroutines(const Code& code);

/// The locals that hold a reference, whichever way led here. `arguments` says which did at the start.
std::vector<bool> reference_locals(const Code& code, const std::vector<bool>& arguments, std::uint32_t bci);

/// The locals that may still be read as references.
std::vector<bool> live_reference_locals(const Code& code, std::uint32_t bci);

/// The locals that may still be read as numbers. A long or a double counts in its first place only.
std::vector<bool> live_number_locals(const Code& code, std::uint32_t bci);
/// For each place on the operand stack, whether it holds a reference. Empty if that is not known.
std::vector<bool> reference_operands(const ConstantPool& pool, const Code& code, std::uint32_t bci);

}  // namespace cojvm::vm

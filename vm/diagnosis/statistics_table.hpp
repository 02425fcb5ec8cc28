#pragma once

#include "vm/diagnosis/json.hpp"

namespace cojvm::vm {

/// The report that `--stats=FILE` writes, laid out for a terminal.
std::string statistics_table(const Json& report);

}  // namespace cojvm::vm

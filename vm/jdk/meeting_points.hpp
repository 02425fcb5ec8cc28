#pragma once

// Which calls of java.util.concurrent are errands, and where it runs the program's tasks; see errands.hpp.

#include "vm/model/class.hpp"

namespace cojvm::vm::jdk {

/// For a class of the boot loader that has been laid out.
void mark_errands(Class& klass);

/// What `from` must call in the place of `method`: itself, or its task_primitive.
Method& task_callee(const Class& from, Method& method);
/// For an abstract method: one that selects the receiver's, and runs that as a task.
Method& task_primitive(Method& declared);

}  // namespace cojvm::vm::jdk

#pragma once

// Access control, as in JVMS 5.4.4. The checks throw IllegalAccessError.

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

void check_class_access(JavaThread& thread, Class& from, const Class& target);
/// `named` is the class through which the member was referred to.
void check_member_access(JavaThread& thread, Class& from, const Class& named, const Member& member);
Class& nest_host_of(JavaThread& thread, Class& klass);

}  // namespace cojvm::vm

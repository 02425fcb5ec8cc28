#pragma once

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm {

/// The cluster's one instance of this text.
Object* intern(JavaThread& thread, std::string_view utf8);
/// The same, and it lives at least as long as the class.
Object* intern_constant(JavaThread& thread, Class& user, std::string_view utf8);

}  // namespace cojvm::vm

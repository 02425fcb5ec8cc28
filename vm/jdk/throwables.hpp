#pragma once

#include "vm/jdk/known.hpp"

namespace cojvm::vm::jdk {

inline const KnownField<Object*> kMessage(kThrowable, "detailMessage", "Ljava/lang/String;");
inline const KnownField<Object*> kCause(kThrowable, "cause", "Ljava/lang/Throwable;");

/// These three are as in Library.
Object* new_exception(JavaThread& thread, Exception kind, std::string_view message, Object* cause);
Object* copy_exception(JavaThread& thread, Object* original);
bool is_exception(const Class& klass, Exception kind);
const Class* peek_exception_class(Exception kind);

/// Runs the constructor that takes the message, or the one that takes nothing if that is null.
Object* construct_exception(JavaThread& thread, Class& klass, Object* message);

}  // namespace cojvm::vm::jdk

#pragma once

// The few names that the JVM specification itself gives a meaning to. They are the same in every class library.

#include <string_view>

namespace cojvm::vm::spec {

inline constexpr std::string_view kObject = "java/lang/Object";
inline constexpr std::string_view kClass = "java/lang/Class";
inline constexpr std::string_view kClassLoader = "java/lang/ClassLoader";
inline constexpr std::string_view kString = "java/lang/String";
inline constexpr std::string_view kStringDescriptor = "Ljava/lang/String;";
inline constexpr std::string_view kThrowable = "java/lang/Throwable";
inline constexpr std::string_view kCloneable = "java/lang/Cloneable";
inline constexpr std::string_view kSerializable = "java/io/Serializable";
inline constexpr std::string_view kMethodType = "java/lang/invoke/MethodType";
inline constexpr std::string_view kMethodHandle = "java/lang/invoke/MethodHandle";
/// Only the platform may define classes whose names start so.
inline constexpr std::string_view kPlatformPrefix = "java/";

}  // namespace cojvm::vm::spec

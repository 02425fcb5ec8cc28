#pragma once

// Class loaders and modules, as the JDK represents them.

#include <optional>

#include "vm/runtime/java_thread.hpp"

namespace cojvm::vm::jdk {

/// On the first node: the class file, if the boot loader has one.
std::optional<base::Bytes> read_boot_class(std::string_view name);
/// Calls ClassLoader.loadClass.
Class* ask_loader(JavaThread& thread, Object* loader, std::string_view name);
/// For the application loader.
void append_to_class_path(JavaThread& thread, Object* path);

/// Whether it is the boot, platform or application loader, which never die.
bool is_built_in_loader(Object* loader);
/// Whether all that the loader defines is the JDK's own work.
bool is_trusted_loader(Object* loader);

/// On the first node: the Module that a new class belongs to. Null until java.base is defined.
Object* module_of(const Class& klass);
/// Throws IllegalAccessError unless the module of `from` reads the target's, and that exports its package to it.
void check_module_access(JavaThread& thread, const Class& from, const Class& target, std::string_view preamble);

// For error messages, in the stock VM's words.
std::string describe_loader(Object* loader);
std::string describe_locations(const Class& first, const Class& second);

inline constexpr std::string_view kBaseModule = "java.base";

}  // namespace cojvm::vm::jdk

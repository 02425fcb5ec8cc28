#pragma once

#include "launcher/option_table.hpp"

// HotSpot's -XX flags. One is honoured, or refused if it would change what a program does, or else has no effect. The
// functions throw UsageError.
namespace cojvm::launcher {

/// `text` is what follows "-XX:".
void take_hotspot_flag(const std::string& text, base::Options& options, LauncherChoices& choices);
/// Refuses the idle flags that the JDK's own VM would not know either, so that a misspelt one does not pass for idle.
void check_idle_flags(const LauncherChoices& choices, const std::string& java_home);

}  // namespace cojvm::launcher

#pragma once

#include <string_view>

namespace cojvm::base {

/// From now on `fatal` gives its message to `listener` instead of printing it. The process ends when that returns.
void set_last_words_listener(void (*listener)(std::string_view message));

}  // namespace cojvm::base

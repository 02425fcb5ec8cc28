#pragma once

#include <nlohmann/json.hpp>

namespace cojvm::vm {

using Json = nlohmann::json;

/// The names of classes and threads need not be valid UTF-8.
inline std::string text_of(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace cojvm::vm

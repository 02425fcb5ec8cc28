#pragma once

#include <memory>

#include "launcher/option_table.hpp"

namespace cojvm::launcher {

/// Parses the table's options that java does not have, and words the help for all. The functions throw UsageError.
class OwnOptions {
 public:
  explicit OwnOptions(const std::vector<Option>& table);
  ~OwnOptions();

  bool takes_value(const std::string& argument) const;
  /// Returns the help, if that was asked for.
  std::optional<std::string> parse(std::vector<std::string> arguments);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace cojvm::launcher

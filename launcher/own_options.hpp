#pragma once

#include <memory>
#include <optional>

#include "base/options.hpp"

namespace cojvm::launcher {

/// What the options say that only the launcher needs.
struct LauncherChoices {
  unsigned nodes = 0;  ///< Zero: not chosen.
  std::vector<std::string> hosts;
  std::optional<std::string> host_file;
  std::string java_home;
  std::string help;  ///< Not empty if it was asked for.
  bool wants_version = false;
};

/// The options that java does not have. The functions throw UsageError.
class OwnOptions {
 public:
  /// Most options go straight into `options`.
  explicit OwnOptions(base::Options& options);
  ~OwnOptions();

  bool takes_value(const std::string& argument) const;
  LauncherChoices parse(std::vector<std::string> arguments);

 private:
  struct Table;
  std::unique_ptr<Table> table_;
};

}  // namespace cojvm::launcher

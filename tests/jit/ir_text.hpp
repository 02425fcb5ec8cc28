#pragma once

#include <string>
#include <string_view>

#include "jit/engine.hpp"

namespace cojvm::jit {

/// One function, `@method`, written as text in the front end's manner. The text may call the placeholders, and mark
/// loads and stores with the alias tags `!HEADER`, `!FIELD`, `!INTS` and `!REFERENCES`.
class IrText {
 public:
  explicit IrText(std::string_view function);

  llvm::Function& function() const;
  /// Runs one of our passes, and checks that the result is well-formed.
  template <typename Pass, typename... Arguments>
  IrText& run(Pass pass, Arguments... arguments) {
    pass(function(), arguments...);
    module_.verify();
    return *this;
  }

  /// The number of loops around the named instruction.
  unsigned loop_depth_of(std::string_view name) const;
  /// The instruction that ends the named block, as text.
  std::string end_of(std::string_view block) const;
  /// How often the function's text contains the words.
  std::size_t count(std::string_view words) const;

 private:
  OwnedModule module_;
};

}  // namespace cojvm::jit

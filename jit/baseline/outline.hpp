#pragma once

#include <vector>

#include "vm/classfile/bytecode.hpp"
#include "vm/model/class.hpp"

namespace cojvm::jit::baseline {

/// Where a method's ways meet, and how deep its operand stack is there.
class Outline {
 public:
  struct Place {
    static constexpr std::int32_t kUnreached = -1;
    std::int32_t depth = kUnreached;
    bool is_join = false;
    bool is_loop_header = false;
  };

  explicit Outline(const vm::Method& method);

  bool is_consistent() const { return is_consistent_; }
  const Place& at(std::uint32_t bci) const { return places_[bci]; }
  /// The instructions that follow a `jsr`.
  const std::vector<std::uint32_t>& return_addresses() const { return return_addresses_; }
  /// Whether local 0 is the receiver throughout.
  bool keeps_receiver() const { return keeps_receiver_; }

 private:
  void follow(const vm::Method& method, std::uint32_t bci);
  /// Returns whether this is the first way there.
  bool reach(std::uint32_t bci, std::int32_t depth);
  void jump_to(std::uint32_t bci, std::int32_t depth);

  std::vector<Place> places_;
  std::vector<std::uint32_t> pending_;
  std::vector<std::uint32_t> return_addresses_;
  bool is_consistent_ = true;
  bool keeps_receiver_;
};

}  // namespace cojvm::jit::baseline

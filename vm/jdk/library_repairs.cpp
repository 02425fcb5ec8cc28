#include "vm/jdk/library_repairs.hpp"

#include <algorithm>

#include "base/ids.hpp"
#include "vm/classfile/bytecode.hpp"
#include "vm/classfile/class_file.hpp"

namespace cojvm::vm::jdk {
namespace {

/// The branch that follows `aload first; getfield field; aload second`, and tells the two references apart.
std::optional<std::uint32_t> find_comparison(const ConstantPool& pool, const Code& code, unsigned first,
                                             std::string_view field, unsigned second) {
  std::vector<Instruction> all;
  for (std::uint32_t bci = 0; bci < code.bytecode.size(); bci = all.back().next()) {
    all.push_back(decode_instruction(code.bytecode, bci));
  }
  const auto loads = [](const Instruction& one, unsigned local) { return one.op == Op::aload && one.index == local; };
  for (std::size_t at = 0; at + 3 < all.size(); ++at) {
    const bool reads_field = all[at + 1].op == Op::getfield && pool.member(all[at + 1].index).name == field;
    if (loads(all[at], first) && reads_field && loads(all[at + 2], second) && all[at + 3].op == Op::if_acmpne) {
      return all[at + 3].bci;
    }
  }
  return std::nullopt;
}

// JDK-8301341. A waiter parks only while its predecessor links to it, and otherwise spins, without a look at the clock,
// for a match that it takes to be under way. But other waiters that time out unlink the predecessor too. Parking is
// always safe, since the waiter looks at its item again after it has asked to be woken.
void let_transfer_queue_waiters_park(base::Bytes& bytes) {
  constexpr unsigned kWaiter = 1;
  constexpr unsigned kPredecessor = 2;
  const ClassFile file(bytes);
  const auto method = std::ranges::find(file.methods, "awaitMatch", &MemberInfo::name);
  if (method == file.methods.end() || !method->code) return;
  const std::optional<std::uint32_t> branch = find_comparison(file.pool, *method->code, kPredecessor, "next", kWaiter);
  if (!branch) return;
  const std::ptrdiff_t start = method->code->bytecode.data() - file.bytes.data();
  std::ranges::copy(std::array{raw(Op::pop2), raw(Op::nop), raw(Op::nop)}, bytes.begin() + start + *branch);
}

}  // namespace

void repair_boot_class(std::string_view name, base::Bytes& bytes) {
  if (name == "java/util/concurrent/LinkedTransferQueue") let_transfer_queue_waiters_park(bytes);
}

}  // namespace cojvm::vm::jdk

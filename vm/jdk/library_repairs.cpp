#include "vm/jdk/library_repairs.hpp"

#include <algorithm>
#include <ranges>

#include "base/ids.hpp"
#include "vm/classfile/bytecode.hpp"
#include "vm/classfile/class_file.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {
namespace {

std::vector<Instruction> instructions_of(const Code& code) {
  std::vector<Instruction> all;
  for (std::uint32_t bci = 0; bci < code.bytecode.size(); bci = all.back().next())
    all.push_back(decode_instruction(code.bytecode, bci));
  return all;
}

/// The branch that follows `aload first; getfield field; aload second`, and tells the two references apart.
std::optional<std::uint32_t> find_comparison(const ConstantPool& pool, const Code& code, unsigned first,
                                             std::string_view field, unsigned second) {
  const std::vector<Instruction> all = instructions_of(code);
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

std::optional<std::uint16_t> find_own_method(const ClassFile& file, std::string_view name,
                                             std::string_view descriptor) {
  for (std::uint16_t index = 1; index < file.pool.size(); ++index) {
    if (file.pool.tag(index) != Tag::method) continue;
    const MemberRef method = file.pool.member(index);
    if (method.owner == file.this_index && method.name == name && method.descriptor == descriptor) return index;
  }
  return std::nullopt;
}

void add_to_big_endian(std::span<std::uint8_t> number, std::uint32_t amount) {
  for (std::uint8_t& byte : number | std::views::reverse) {
    amount += byte;
    byte = amount;
    amount >>= 8;
  }
}

/// Puts `prologue` before a method's code, and moves its handlers and lines along. The VM reads no other table of the
/// JDK's code. The prologue's length must be a multiple of four, which keeps switches aligned.
void prepend(base::Bytes& bytes, const ClassFile& file, const MemberInfo& method, base::ByteView prologue) {
  const auto shift = [&](const std::uint8_t* place, std::size_t width) {
    add_to_big_endian(std::span(bytes).subspan(place - file.bytes.data(), width), prologue.size());
  };
  const Code& code = *method.code;
  const base::ByteView attribute = *method.attributes.find("Code");
  shift(attribute.data() - 4, 4);
  shift(code.bytecode.data() - 4, 4);
  const std::uint8_t* handlers = std::to_address(code.bytecode.end()) + 2;
  for (std::size_t handler = 0; handler < code.handlers.size(); ++handler) {
    for (const std::size_t offset : {0, 2, 4}) shift(handlers + 8 * handler + offset, 2);
  }
  if (const auto lines = code.attributes.find("LineNumberTable")) {
    for (std::size_t offset = 2; offset < lines->size(); offset += 4) {
      if (read_u2(&(*lines)[offset]) != 0) shift(&(*lines)[offset], 2);
    }
  }
  bytes.insert(bytes.begin() + (code.bytecode.data() - file.bytes.data()), prologue.begin(), prologue.end());
}

// computeIfAbsent locks a bin even to find a key, unless that is the bin's first. Between nodes, that turns a reader
// into a writer. So it starts with `if (key != null && function != null && (value = get(key)) != null) return value;`.
void let_maps_look_before_locking(base::Bytes& bytes) {
  const ClassFile file(bytes);
  const auto method = std::ranges::find(file.methods, "computeIfAbsent", &MemberInfo::name);
  const std::optional<std::uint16_t> get = find_own_method(file, "get", "(Ljava/lang/Object;)Ljava/lang/Object;");
  if (method == file.methods.end() || !method->code || !get) return;
  const std::uint8_t high = *get >> 8, low = *get;
  // clang-format off
  const std::array<std::uint8_t, 20> prologue{
      raw(Op::aload_1), raw(Op::ifnull), 0, 18,
      raw(Op::aload_2), raw(Op::ifnull), 0, 14,
      raw(Op::aload_0), raw(Op::aload_1), raw(Op::invokespecial), high, low,
      raw(Op::dup), raw(Op::ifnull), 0, 4, raw(Op::areturn),
      raw(Op::pop), raw(Op::nop)};
  // clang-format on
  prepend(bytes, file, *method, prologue);
}

}  // namespace

void repair_boot_class(std::string_view name, base::Bytes& bytes) {
  if (name == "java/util/concurrent/LinkedTransferQueue") let_transfer_queue_waiters_park(bytes);
  if (name == "java/util/concurrent/ConcurrentHashMap" && the_vm.is_distributed) let_maps_look_before_locking(bytes);
}

}  // namespace cojvm::vm::jdk

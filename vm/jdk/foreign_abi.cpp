#include "vm/jdk/foreign_abi.hpp"

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/method_handles.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kStorage("jdk/internal/foreign/abi/VMStorage", kSince21);
const KnownField<Storage::Kind> kKind(kStorage, "type", "B");
const KnownField<std::uint32_t> kIndex(kStorage, "indexOrOffset", "I");

Storage storage_of(Object* storage) { return {kKind(storage), kIndex(storage)}; }

const Builtins kBuiltins("jdk/internal/vm/ForeignLinkerSupport", kSince21,
                         {{"isSupported0()Z", local<[] { return true; }>}});

}  // namespace

std::uint64_t& Storage::in(CallRegisters& registers) const {
  if (kind == Kind::integer) return registers.integers.at(index);
  if (kind == Kind::vector) return registers.vectors.at(index);
  if (kind == Kind::stack) return registers.stack[index / sizeof(std::uint64_t)];
  COJVM_CHECK(kind == Kind::outside, "the linker wants a register of the kind {}", raw(kind));
  return index == 0 ? registers.target : index == 1 ? registers.return_buffer : registers.captured_state;
}

CallPlan::CallPlan(Object* method_type, Object* argument_storages, Object* result_storages) {
  const std::string descriptor = descriptor_of(method_type);
  const Signature signature(descriptor);
  for (const std::string_view parameter : signature.parameters) {
    Object* storage = references_in(argument_storages)[arguments.size()];
    arguments.push_back(
        {basic_type_of(parameter), storage != nullptr ? std::optional(storage_of(storage)) : std::nullopt});
  }
  result_type = basic_type_of(signature.result);
  for (Object* storage : references_in(result_storages)) results.push_back(storage_of(storage));
}

Value from_register(std::uint64_t bits, BasicType type) {
  return type == BasicType::boolean ? Value::of(static_cast<std::uint8_t>(bits) != 0) : load_value(&bits, type);
}

std::uint64_t to_register(Value value, BasicType type) {
  return slots_of(type) == 2 ? value.bits : static_cast<std::int64_t>(value.as<std::int32_t>());
}

}  // namespace cojvm::vm::jdk

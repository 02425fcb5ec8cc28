#include "vm/jdk/direct_buffers.hpp"

#include "vm/jdk/known.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kBuffer("java/nio/Buffer");
const KnownField<const std::uint8_t*> kAddress(kBuffer, "address", "J");
const KnownField<std::int32_t> kCapacity(kBuffer, "capacity", "I");
const KnownClass kDirectBuffer("sun/nio/ch/DirectBuffer");
const KnownClass kDirectByteBuffer("java/nio/DirectByteBuffer");
const KnownMethod kWrapAddress(kDirectByteBuffer, "<init>", "(JI)V", kOnly17);
const KnownMethod kWrapLongAddress(kDirectByteBuffer, "<init>", "(JJ)V", kSince21);

}  // namespace

Object* new_direct_buffer(JavaThread& thread, const void* address, std::size_t capacity) {
  if (runs(kSince21))
    return kWrapLongAddress.construct(thread, reinterpret_cast<std::int64_t>(address),
                                      static_cast<std::int64_t>(capacity));
  return kWrapAddress.construct(thread, reinterpret_cast<std::int64_t>(address), static_cast<std::int32_t>(capacity));
}

const std::uint8_t* direct_buffer_address(Object* buffer) {
  return kDirectBuffer.is_instance(buffer) ? kAddress(buffer) : nullptr;
}

std::int64_t direct_buffer_capacity(Object* buffer) {
  return kDirectBuffer.is_instance(buffer) ? kCapacity(buffer) : -1;
}

}  // namespace cojvm::vm::jdk

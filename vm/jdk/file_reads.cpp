// Files are open on the first node. A stream's native would fetch the stream and its buffer there, with their
// neighbours, and send the bytes back as a diff. Instead they come with the reply, and the reader stores them.

#include <unistd.h>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/known.hpp"

namespace cojvm::vm::jdk {
namespace {

/// Beside a longer read, the faults do not matter.
constexpr std::int32_t kMostCarriedBytes = 1 << 20;

const KnownClass kFileDescriptor("java/io/FileDescriptor");
const KnownClass kFileInputStream("java/io/FileInputStream");
const KnownClass kRandomAccessFile("java/io/RandomAccessFile");
const KnownField<std::int32_t> kNumber(kFileDescriptor, "fd", "I");
const KnownField<Object*> kDescriptorOfStream(kFileInputStream, "fd", "Ljava/io/FileDescriptor;");
const KnownField<Object*> kDescriptorOfFile(kRandomAccessFile, "fd", "Ljava/io/FileDescriptor;");

/// The bytes and one more, or none if the read has failed. Files are closed on this node, so the caller may be yet to
/// learn of that, and its number may be another file's by now.
base::Bytes read_for_caller(JavaThread& thread, Object* descriptor, std::int32_t number, std::int32_t count) {
  base::Bytes bytes(count + 1);
  if (kNumber(descriptor) != number) return {};
  const ssize_t received = thread.blocked([&] { return TEMP_FAILURE_RETRY(read(number, bytes.data(), count)); });
  bytes.resize(received + 1);
  return bytes;
}

/// What the native would return. Nothing if it has to run after all, as it does to word any exception.
std::optional<std::int32_t> read_into(JavaThread& thread, Object* descriptor, Object* array, std::int32_t offset,
                                      std::int32_t count) {
  const bool fits = array != nullptr && offset >= 0 && count > 0 && count <= array->length - offset;
  if (descriptor == nullptr || !fits || count > kMostCarriedBytes) return std::nullopt;
  const std::int32_t number = kNumber(descriptor);
  const base::Bytes bytes = ask_first_node<&read_for_caller>(thread, descriptor, number, count);
  if (bytes.empty()) return std::nullopt;
  const std::int32_t received = std::min(static_cast<std::int32_t>(bytes.size() - 1), count);
  std::copy_n(bytes.begin(), received, array->elements<std::uint8_t>() + offset);
  return received != 0 ? received : -1;
}

template <const KnownField<Object*>& kDescriptor>
Value read_bytes(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  if (the_vm.is_first_node) return the_vm.native_entry(thread, method, arguments);
  std::optional<std::int32_t> result;
  leave_java(thread, {arguments, method.argument_slots}, [&] {
    const NativeFrame frame(thread, method);
    guarded([&] {
      result = read_into(thread, kDescriptor(arguments[0].object()), arguments[1].object(),
                         arguments[2].as<std::int32_t>(), arguments[3].as<std::int32_t>());
    });
    return Value{};
  });
  if (!result && thread.pending_exception == nullptr) return the_vm.native_entry(thread, method, arguments);
  return Value::of(result.value_or(0));
}

const Builtin kStreamReads[] = {{"readBytes([BII)I", read_bytes<kDescriptorOfStream>}};
const Builtin kFileReadsIn17[] = {{"readBytes([BII)I", read_bytes<kDescriptorOfFile>}};
const Builtin kFileReadsSince21[] = {{"readBytes0([BII)I", read_bytes<kDescriptorOfFile>}};
const Builtins kReads[] = {
    {"java/io/FileInputStream", kStreamReads, Builtins::When::several_nodes},
    {"java/io/RandomAccessFile", kFileReadsIn17, Builtins::When::several_nodes, kOnly17},
    {"java/io/RandomAccessFile", kFileReadsSince21, Builtins::When::several_nodes, kSince21},
};

}  // namespace
}  // namespace cojvm::vm::jdk

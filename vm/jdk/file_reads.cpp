// Files are open on the first node. A stream's native would fetch the stream and its buffer there, with their
// neighbours, and send the bytes back as a diff. A channel would make three calls: to learn its thread, to read into
// raw memory, and to copy from that. Instead each read takes one call, whose reply has the bytes.

#include <pthread.h>
#include <unistd.h>

#include <cerrno>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/known.hpp"
#include "vm/jdk/raw_memory.hpp"

namespace cojvm::vm::jdk {
namespace {

/// Beside a longer read, further calls and faults do not matter.
constexpr std::int32_t kMostCarriedBytes = 1 << 20;
constexpr std::int64_t kAtOwnPosition = -1;
/// As in sun.nio.ch.IOStatus.
constexpr std::int32_t kEndOfFile = -1, kUnavailable = -2, kInterrupted = -3;

const KnownClass kFileDescriptor("java/io/FileDescriptor");
const KnownClass kFileInputStream("java/io/FileInputStream");
const KnownClass kRandomAccessFile("java/io/RandomAccessFile");
const KnownField<std::int32_t> kNumber(kFileDescriptor, "fd", "I");
const KnownField<Object*> kDescriptorOfStream(kFileInputStream, "fd", "Ljava/io/FileDescriptor;");
const KnownField<Object*> kDescriptorOfFile(kRandomAccessFile, "fd", "Ljava/io/FileDescriptor;");

struct Request {
  Object* descriptor;
  /// Raw memory that is to have the bytes too, or null.
  std::uint8_t* place;
  std::int64_t position;
  std::int32_t count;
  std::int32_t number;  ///< The descriptor's, as the caller sees it.
};

struct Answer {
  base::Bytes bytes;
  /// As errno, or zero.
  int error;
};

/// The bytes, and then the error in one more.
base::Bytes read_for_caller(JavaThread& thread, const Request& request) {
  // Files are closed on this node. The caller may be yet to learn of that, and its number be another file's by now.
  if (kNumber(request.descriptor) != request.number) return {EBADF};
  base::Bytes bytes(request.count + 1);
  std::uint8_t* place = request.place != nullptr ? request.place : bytes.data();
  thread.blocked([&] {
    const ssize_t received = request.position == kAtOwnPosition
                                 ? read(request.number, place, request.count)
                                 : pread(request.number, place, request.count, request.position);
    const int error = received < 0 ? errno : 0;
    bytes.resize(std::max<ssize_t>(received, 0));
    if (request.place != nullptr) std::copy_n(place, bytes.size(), bytes.begin());
    bytes.push_back(error);
  });
  return bytes;
}

Answer ask(JavaThread& thread, const Request& request) {
  base::Bytes bytes = ask_first_node<&read_for_caller>(thread, request);
  COJVM_CHECK(!bytes.empty() && std::cmp_less_equal(bytes.size() - 1, request.count), "a read has a wrong length");
  const int error = bytes.back();
  bytes.pop_back();
  return {std::move(bytes), error};
}

bool is_usual(const Object* descriptor, std::int32_t count) {
  return descriptor != nullptr && count > 0 && count <= kMostCarriedBytes;
}

std::int32_t count_of(const Answer& answer) {
  return answer.bytes.empty() ? kEndOfFile : static_cast<std::int32_t>(answer.bytes.size());
}

/// What the native would return. Nothing if it has to run after all, as it does to word any exception.
using Attempt = std::optional<Value> (*)(JavaThread& thread, const Value* arguments);

template <const KnownField<Object*>& kDescriptor>
std::optional<Value> read_into_array(JavaThread& thread, const Value* arguments) {
  Object* descriptor = kDescriptor(arguments[0].object());
  Object* array = arguments[1].object();
  const auto offset = arguments[2].as<std::int32_t>(), count = arguments[3].as<std::int32_t>();
  if (!is_usual(descriptor, count) || array == nullptr || offset < 0 || count > array->length - offset)
    return std::nullopt;
  const Answer answer = ask(thread, {descriptor, nullptr, kAtOwnPosition, count, kNumber(descriptor)});
  if (answer.error != 0) return std::nullopt;
  std::ranges::copy(answer.bytes, array->elements<std::uint8_t>() + offset);
  return Value::of(count_of(answer));
}

/// The address and the position take two slots each.
template <bool kHasPosition>
std::optional<Value> read_into_raw_memory(JavaThread& thread, const Value* arguments) {
  Object* descriptor = arguments[0].object();
  const auto address = arguments[1].as<std::uintptr_t>();
  const auto count = arguments[3].as<std::int32_t>();
  const std::int64_t position = kHasPosition ? arguments[4].as<std::int64_t>() : kAtOwnPosition;
  if (!is_usual(descriptor, count) || address == 0 || (kHasPosition && position < 0)) return std::nullopt;
  Answer answer =
      ask(thread, {descriptor, reinterpret_cast<std::uint8_t*>(address), position, count, kNumber(descriptor)});
  if (answer.error == EAGAIN || answer.error == EINTR)
    return Value::of(answer.error == EAGAIN ? kUnavailable : kInterrupted);
  if (answer.error != 0) return std::nullopt;
  const std::int32_t result = count_of(answer);
  remember_raw(address, std::move(answer.bytes));
  return Value::of(result);
}

/// Zero from a standby, which serves other threads later.
std::uint64_t own_native_thread(JavaThread& proxy) { return proxy.itinerary.pins == 0 ? pthread_self() : 0; }

/// A channel is closed under a reader by a signal to its proxy, which stays the same for the thread's life.
std::optional<Value> native_thread_of_proxy(JavaThread& thread, const Value* /*arguments*/) {
  thread_local std::uint64_t known = 0;
  if (known == 0) known = consult_node<&own_native_thread>(thread, kFirstNode);
  return known != 0 ? std::optional(Value{known}) : std::nullopt;
}

template <Attempt Try>
Value before_native(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  if (the_vm.is_first_node) return the_vm.native_entry(thread, method, arguments);
  std::optional<Value> result;
  leave_java(thread, {arguments, method.argument_slots}, [&] {
    const NativeFrame frame(thread, method);
    guarded([&] { result = Try(thread, arguments); });
    return Value{};
  });
  if (!result && thread.pending_exception == nullptr) return the_vm.native_entry(thread, method, arguments);
  return result.value_or(Value{});
}

const Builtin kStreamRead[] = {{"readBytes([BII)I", before_native<read_into_array<kDescriptorOfStream>>}};
const Builtin kFileReadIn17[] = {{"readBytes([BII)I", before_native<read_into_array<kDescriptorOfFile>>}};
const Builtin kFileReadSince21[] = {{"readBytes0([BII)I", before_native<read_into_array<kDescriptorOfFile>>}};
const Builtin kChannelReads[] = {
    {"read0(Ljava/io/FileDescriptor;JI)I", before_native<read_into_raw_memory<false>>},
    {"pread0(Ljava/io/FileDescriptor;JIJ)I", before_native<read_into_raw_memory<true>>},
};
const Builtin kNativeThreadIn17[] = {{"current()J", before_native<native_thread_of_proxy>}};
const Builtin kNativeThreadSince21[] = {{"current0()J", before_native<native_thread_of_proxy>}};

constexpr auto kWhen = Builtins::When::several_nodes;
const Builtins kReads[] = {
    {"java/io/FileInputStream", kStreamRead, kWhen},
    {"java/io/RandomAccessFile", kFileReadIn17, kWhen, kOnly17},
    {"java/io/RandomAccessFile", kFileReadSince21, kWhen, kSince21},
    {"sun/nio/ch/FileDispatcherImpl", kChannelReads, kWhen, kOnly17},
    {"sun/nio/ch/UnixFileDispatcherImpl", kChannelReads, kWhen, kSince21},
    {"sun/nio/ch/NativeThread", kNativeThreadIn17, kWhen, kOnly17},
    {"sun/nio/ch/NativeThread", kNativeThreadSince21, kWhen, kSince21},
};

}  // namespace
}  // namespace cojvm::vm::jdk

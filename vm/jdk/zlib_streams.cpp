// Deflater and Inflater. A stream lives on the node that made it, and its handle says which that is.

#include <zlib.h>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/byte_window.hpp"
#include "vm/jdk/strings.hpp"

namespace cojvm::vm::jdk {
namespace {

using Int = std::int32_t;
using Long = std::int64_t;

const KnownClass kDeflater("java/util/zip/Deflater");
const KnownClass kInflater("java/util/zip/Inflater");
const KnownField<Int> kInputConsumed(kInflater, "inputConsumed", "I");
const KnownField<Int> kOutputConsumed(kInflater, "outputConsumed", "I");
const KnownClass kDataFormatException("java/util/zip/DataFormatException");
const KnownMethod kNewDataFormatException(kDataFormatException, "<init>", "(Ljava/lang/String;)V");

constexpr unsigned kNodeShift = 56;
/// zlib's default, which it does not export.
constexpr int kMemoryLevel = 8;

z_stream& stream_of(Long handle) { return *reinterpret_cast<z_stream*>(handle & ((Long{1} << kNodeShift) - 1)); }

/// For a method whose first parameter is a handle.
template <auto Function>
Value near_stream(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  const auto node = static_cast<NodeId>(arguments[method.is_static() ? 0 : 1].bits >> kNodeShift);
  if (node == the_vm.node->self()) return local<Function>(thread, method, arguments);
  const NativeFrame frame(thread, method);
  return guarded([&] { return RemoteEntry<local<Function>>::call(thread, {node}, method, arguments); });
}

[[noreturn]] void throw_failure(JavaThread& thread, const z_stream& stream, int status) {
  if (status == Z_MEM_ERROR) throw_out_of_memory(thread, {});
  throw_new(thread, Exception::internal_error, "zlib: {}", stream.msg != nullptr ? stream.msg : zError(status));
}

template <typename Start>
Long open_stream(JavaThread& thread, bool is_bare, Start start) {
  auto stream = std::make_unique<z_stream>();
  const int status = start(stream.get(), is_bare ? -MAX_WBITS : MAX_WBITS);
  if (status == Z_STREAM_ERROR) throw_new(thread, Exception::illegal_argument);
  if (status != Z_OK) throw_failure(thread, *stream, status);
  return reinterpret_cast<Long>(stream.release()) | Long{raw(the_vm.node->self())} << kNodeShift;
}

Long open_deflater(JavaThread& thread, Int level, Int strategy, bool is_bare) {
  return open_stream(thread, is_bare, [&](z_stream* stream, int window_bits) {
    return deflateInit2(stream, level, Z_DEFLATED, window_bits, kMemoryLevel, strategy);
  });
}

Long open_inflater(JavaThread& thread, bool is_bare) {
  return open_stream(thread, is_bare,
                     [](z_stream* stream, int window_bits) { return inflateInit2(stream, window_bits); });
}

template <auto End>
void close_stream(Long handle) {
  const std::unique_ptr<z_stream> stream(&stream_of(handle));
  End(stream.get());
}

template <auto Reset>
void reset_stream(JavaThread& thread, Long handle) {
  if (const int status = Reset(&stream_of(handle)); status != Z_OK) throw_failure(thread, stream_of(handle), status);
}

Int checksum(Long handle) { return static_cast<Int>(stream_of(handle).adler); }

template <auto Set, typename... Place>
void set_dictionary(JavaThread& thread, Long handle, Place... place) {
  base::Bytes bytes = ByteWindow(place...).read_all(thread);
  bytes.reserve(1);  // zlib refuses a null address.
  z_stream& stream = stream_of(handle);
  if (Set(&stream, bytes.data(), bytes.size()) != Z_OK)
    throw_new(thread, Exception::illegal_argument, std::string_view(stream.msg != nullptr ? stream.msg : ""));
}

/// Gives zlib one piece after the other, for as long as it could have gone on with the whole. `step` is told whether it
/// has the end of the input. Returns its last status.
template <typename Step>
int pump(JavaThread& thread, z_stream& stream, ByteWindow& input, ByteWindow& output, Step step) {
  for (;;) {
    const std::span<std::uint8_t> from = input.to_read(thread), to = output.to_write();
    stream.next_in = from.data();
    stream.avail_in = from.size();
    stream.next_out = to.data();
    stream.avail_out = to.size();
    const bool is_last = from.size() == input.left();
    const int status = thread.blocked([&] { return step(is_last); });
    input.has_read(from.size() - stream.avail_in);
    output.has_written(thread, to.size() - stream.avail_out);
    const bool has_ended_piece = stream.avail_out == 0 || (stream.avail_in == 0 && !is_last);
    if ((status != Z_OK && status != Z_BUF_ERROR) || output.left() == 0 || !has_ended_piece) return status;
  }
}

/// As both classes take it apart.
Long progress(const ByteWindow& input, const ByteWindow& output, int status, bool last_bit) {
  return static_cast<Long>(input.used() | output.used() << 31 | std::uint64_t{status == Z_STREAM_END} << 62 |
                           std::uint64_t{last_bit} << 63);
}

/// If the lowest bit of `settings` is set, two bits for the strategy follow, and then the level.
Long compress(JavaThread& thread, Long handle, ByteWindow input, ByteWindow output, Int flush, Int settings) {
  z_stream& stream = stream_of(handle);
  const bool has_settings = (settings & 1) != 0;
  bool are_settings_due = has_settings;
  const int status = pump(thread, stream, input, output, [&](bool is_last) {
    if (!has_settings) return deflate(&stream, is_last ? flush : Z_NO_FLUSH);
    const int outcome = deflateParams(&stream, settings >> 3, settings >> 1 & 3);
    are_settings_due = outcome != Z_OK;
    return outcome;
  });
  if (status < 0 && status != Z_BUF_ERROR) throw_failure(thread, stream, status);
  return progress(input, output, status, are_settings_due);
}

Long expand(JavaThread& thread, Object* inflater, Long handle, ByteWindow input, ByteWindow output) {
  z_stream& stream = stream_of(handle);
  const int status = pump(thread, stream, input, output, [&](bool) { return inflate(&stream, Z_SYNC_FLUSH); });
  if (status == Z_DATA_ERROR) {
    kInputConsumed(inflater) = static_cast<Int>(input.used());
    kOutputConsumed(inflater) = static_cast<Int>(output.used());
    throw_object(thread, kNewDataFormatException.construct(
                             thread, stream.msg != nullptr ? new_string(thread, stream.msg) : kNull));
  }
  if (status < 0 && status != Z_BUF_ERROR) throw_failure(thread, stream, status);
  return progress(input, output, status, status == Z_NEED_DICT);
}

/// The parameters that name the input, and those that name the output.
template <typename... Input>
struct From {
  template <typename... Output>
  struct To {
    static Long deflate(JavaThread& thread, Object* /*deflater*/, Long handle, Input... input, Output... output,
                        Int flush, Int settings) {
      return compress(thread, handle, {input...}, {output...}, flush, settings);
    }
    static Long inflate(JavaThread& thread, Object* inflater, Long handle, Input... input, Output... output) {
      return expand(thread, inflater, handle, {input...}, {output...});
    }

    static constexpr Entry kDeflate = lengthy<near_stream<deflate>>;
    static constexpr Entry kInflate = lengthy<near_stream<inflate>>;
  };
};

using ArrayToArray = From<Object*, Int, Int>::To<Object*, Int, Int>;
using ArrayToRaw = From<Object*, Int, Int>::To<Long, Int>;
using RawToArray = From<Long, Int>::To<Object*, Int, Int>;
using RawToRaw = From<Long, Int>::To<Long, Int>;

const Builtins kDeflaterBuiltins(
    kDeflater.name(),
    {
        {"init(IIZ)J", local<open_deflater>},
        {"setDictionary(J[BII)V", near_stream<set_dictionary<deflateSetDictionary, Object*, Int, Int>>},
        {"setDictionaryBuffer(JJI)V", near_stream<set_dictionary<deflateSetDictionary, Long, Int>>},
        {"deflateBytesBytes(J[BII[BIIII)J", ArrayToArray::kDeflate},
        {"deflateBytesBuffer(J[BIIJIII)J", ArrayToRaw::kDeflate},
        {"deflateBufferBytes(JJI[BIIII)J", RawToArray::kDeflate},
        {"deflateBufferBuffer(JJIJIII)J", RawToRaw::kDeflate},
        {"getAdler(J)I", near_stream<checksum>},
        {"reset(J)V", near_stream<reset_stream<deflateReset>>},
        {"end(J)V", near_stream<close_stream<deflateEnd>>},
    });
const Builtins kInflaterBuiltins(
    kInflater.name(),
    {
        {"initIDs()V", nothing},
        {"init(Z)J", local<open_inflater>},
        {"setDictionary(J[BII)V", near_stream<set_dictionary<inflateSetDictionary, Object*, Int, Int>>},
        {"setDictionaryBuffer(JJI)V", near_stream<set_dictionary<inflateSetDictionary, Long, Int>>},
        {"inflateBytesBytes(J[BII[BII)J", ArrayToArray::kInflate},
        {"inflateBytesBuffer(J[BIIJI)J", ArrayToRaw::kInflate},
        {"inflateBufferBytes(JJI[BII)J", RawToArray::kInflate},
        {"inflateBufferBuffer(JJIJI)J", RawToRaw::kInflate},
        {"getAdler(J)I", near_stream<checksum>},
        {"reset(J)V", near_stream<reset_stream<inflateReset>>},
        {"end(J)V", near_stream<close_stream<inflateEnd>>},
    });

}  // namespace
}  // namespace cojvm::vm::jdk

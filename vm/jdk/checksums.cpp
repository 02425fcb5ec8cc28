// Checksums by ISA-L and digests by Nettle, over arrays, on the caller's node.

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <nettle/md5.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>

#include <algorithm>

#include "vm/jdk/shortcuts.hpp"

namespace cojvm::vm::jdk {
namespace {

using std::int32_t;
using std::uint32_t;
using std::uint8_t;

const KnownClass kMd5("sun/security/provider/MD5");
const KnownField<Object*> kMd5State(kMd5, "state", "[I");
const KnownClass kSha1("sun/security/provider/SHA");
const KnownField<Object*> kSha1State(kSha1, "state", "[I");
const KnownClass kSha256("sun/security/provider/SHA2");
const KnownField<Object*> kSha256State(kSha256, "state", "[I");
const KnownClass kSha512("sun/security/provider/SHA5");
const KnownField<Object*> kSha512State(kSha512, "state", "[J");

template <auto Update>
Value add_byte(uint32_t sum, int32_t value) {
  const auto byte = static_cast<uint8_t>(value);
  return Value::of(Update(sum, &byte, 1));
}

template <auto Update>
Value add_bytes(uint32_t sum, Object* array, int32_t offset, int32_t count) {
  const uint8_t* bytes = units_of<uint8_t>(array, offset, count);
  return bytes != nullptr ? Value::of(Update(sum, bytes, count)) : kDecline;
}

Value add_to_crc32c(uint32_t sum, Object* array, int32_t offset, int32_t end) {
  uint8_t* bytes = offset >= 0 && end >= offset ? units_of<uint8_t>(array, offset, end - offset) : nullptr;
  return bytes != nullptr ? Value::of(crc32_iscsi(bytes, end - offset, sum)) : kDecline;
}

/// Nettle compresses a whole block as soon as it has one.
template <typename Context, auto Update, const KnownField<Object*>& kState>
Value digest_block(Object* digest, Object* array, int32_t offset) {
  Context context{};
  using Word = std::remove_extent_t<decltype(context.state)>;
  const uint8_t* block = units_of<uint8_t>(array, offset, sizeof context.block);
  Word* state = units_of<Word>(kState(digest), 0, std::size(context.state));
  if (block == nullptr || state == nullptr) return kDecline;
  std::copy_n(state, std::size(context.state), context.state);
  Update(&context, sizeof context.block, block);
  std::ranges::copy(context.state, state);
  return {};
}

constexpr const char* kDigestBlock = "implCompress0([BI)V";

const Shortcuts kShortcuts[] = {
    {"java/util/zip/CRC32",
     {Shortcut::reading<add_byte<crc32_gzip_refl>>("update(II)I"),
      Shortcut::reading<add_bytes<crc32_gzip_refl>>("updateBytes0(I[BII)I")}},
    {"java/util/zip/Adler32",
     {Shortcut::reading<add_byte<isal_adler32>>("update(II)I"),
      Shortcut::reading<add_bytes<isal_adler32>>("updateBytes(I[BII)I")}},
    {"java/util/zip/CRC32C", {Shortcut::reading<add_to_crc32c>("updateBytes(I[BII)I")}},
    {kMd5.name(), {Shortcut::writing<digest_block<md5_ctx, md5_update, kMd5State>>(kDigestBlock)}},
    {kSha1.name(), {Shortcut::writing<digest_block<sha1_ctx, sha1_update, kSha1State>>(kDigestBlock)}},
    {kSha256.name(), {Shortcut::writing<digest_block<sha256_ctx, sha256_update, kSha256State>>(kDigestBlock)}},
    {kSha512.name(), {Shortcut::writing<digest_block<sha512_ctx, sha512_update, kSha512State>>(kDigestBlock)}},
};

}  // namespace
}  // namespace cojvm::vm::jdk

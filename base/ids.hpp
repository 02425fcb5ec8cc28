#pragma once

#include <cstdint>
#include <type_traits>

namespace cojvm {

enum class NodeId : std::uint16_t {};
/// The node that boots the class library and owns files, sockets and raw memory.
inline constexpr NodeId kFirstNode{0};
inline constexpr unsigned kMaxNodes = 64;

/// Means the same class on every node. Zero is no class.
enum class ClassId : std::uint32_t {};
inline constexpr std::uint32_t kMaxClassIds = 1U << 24;

template <typename Enum>
  requires std::is_enum_v<Enum>
constexpr auto raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

}  // namespace cojvm

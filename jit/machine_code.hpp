#pragma once

// Optimised code before it is loaded. Only the heap has the same addresses on every node, so the code names all else by
// links, which each node fills in for itself.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cojvm::jit {

struct Link {
  /// What the address is that of. The letter begins the name of the link's symbol in the IR.
  enum class Kind : char {
    native = 'n',  ///< A function or a variable of the VM.
    math_function = 'f',
    klass = 'c',
    method = 'm',
    cache_of_class = 'C',
    cache_of_method = 'M',
    code = 'k',
    site = 's',
    exit = 'e',
    lock_words = 'l',
    token_blocks = 'b',
    own_slice = 'o',
  };

  Kind kind;
  /// On this node. For a cache, that of its class or method.
  const void* subject = nullptr;

  /// Nothing for other names than those of links and of the functions that a code generator may call by itself.
  static std::optional<Link> named(std::string_view symbol);
  std::string name() const;
  std::uintptr_t address() const;
};

struct MachineCode {
  /// Eight bytes that are to have a link's address added.
  struct Fixup {
    std::uint32_t offset;
    Link link;
  };
  /// For `--stats`: the instructions from here on came from this one of Code::sites.
  struct SiteMark {
    std::uint32_t offset;
    std::uint32_t site;
  };

  /// It starts with its entry.
  std::vector<std::byte> bytes;
  std::vector<Fixup> fixups;
  std::vector<SiteMark> marks;

  /// `name` is for profilers. Give the memory back with `release_code`.
  std::span<std::byte> load(std::string_view name) const;
};

/// In the same order on every node.
std::span<const std::pair<std::string, const void*>> functions_by_name();

}  // namespace cojvm::jit

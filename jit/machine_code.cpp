#include "jit/machine_code.hpp"

#include <charconv>
#include <cmath>
#include <cstring>

#include "jit/code_memory.hpp"
#include "jit/cpu/runtime_calls.hpp"
#include "jit/frontend/placeholders.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::jit {
namespace {

/// No name of C's has it.
constexpr char kSeparator = '@';
constexpr int kHexadecimal = 16;

template <typename Signature>
const void* overload(Signature* function) {
  return reinterpret_cast<const void*>(function);
}

std::vector<std::pair<std::string, const void*>> list_functions() {
  using Unary = double(double);
  // What LLVM calls where the processor has no instruction.
  std::vector<std::pair<std::string, const void*>> all{
      {"memcpy", overload(::memcpy)},    {"memmove", overload(::memmove)},
      {"memset", overload(::memset)},    {"floor", overload<Unary>(::floor)},
      {"ceil", overload<Unary>(::ceil)}, {"rint", overload<Unary>(::rint)},
      {"fmaf", overload(::fmaf)},        {"fma", overload<double(double, double, double)>(::fma)}};
  // Compiled code calls the very functions that the interpreter does.
  std::vector<vm::MathFunction> math = vm::the_vm.library->math_functions();
  math.push_back({"fmod", overload<double(double, double)>(::fmod)});
  math.push_back({"fmodf", overload(::fmodf)});
  for (const auto& [name, function] : math) all.emplace_back(fmt::format("{}{}", kMathPrefix, name), function);
  return all;
}

}  // namespace

std::span<const std::pair<std::string, const void*>> functions_by_name() {
  static const auto& functions = *new auto(list_functions());
  return functions;
}

std::optional<Link> Link::named(std::string_view symbol) {
  if (symbol.size() > 2 && symbol[1] == kSeparator) {
    std::uintptr_t bits = 0;
    std::from_chars(symbol.data() + 2, symbol.data() + symbol.size(), bits, kHexadecimal);
    return Link{Kind{symbol[0]}, reinterpret_cast<const void*>(bits)};
  }
  for (const auto& [name, function] : functions_by_name()) {
    if (name == symbol) return Link{Kind::math_function, function};
  }
  return std::nullopt;
}

std::string Link::name() const {
  return fmt::format("{}{}{:x}", raw(kind), kSeparator, reinterpret_cast<std::uintptr_t>(subject));
}

std::uintptr_t Link::address() const {
  switch (kind) {
    case Kind::cache_of_class:
      return reinterpret_cast<std::uintptr_t>(&runtime::ClassCache::of(*static_cast<const vm::Class*>(subject)));
    case Kind::cache_of_method:
      return reinterpret_cast<std::uintptr_t>(&runtime::ClassCache::of(*static_cast<const vm::Method*>(subject)));
    case Kind::lock_words:
      return vm::the_vm.monitors->side_tables().lock_words;
    case Kind::token_blocks:
      return vm::the_vm.monitors->side_tables().blocks;
    case Kind::own_slice:
      return vm::the_vm.monitors->side_tables().own_slice.begin;
    default:
      return reinterpret_cast<std::uintptr_t>(subject);
  }
}

std::span<std::byte> MachineCode::load(std::string_view name) const {
  std::vector<std::byte> linked = bytes;
  for (const auto& [offset, link] : fixups) {
    std::uint64_t word = 0;
    std::memcpy(&word, &linked[offset], sizeof word);
    word += link.address();
    std::memcpy(&linked[offset], &word, sizeof word);
  }
  const std::span<std::byte> loaded = install_code(linked);
  tell_perf(loaded, name);
  return loaded;
}

}  // namespace cojvm::jit

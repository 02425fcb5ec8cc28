// The methods that compiled code and kernels may do themselves. Those of math_natives.cpp are declared there.

#include "vm/jdk/builtins.hpp"

namespace cojvm::vm::jdk {
namespace {

using Rows = std::vector<IntrinsicRow>;
using Action = RawAccess::Action;
using Mode = RawAccess::Mode;

Rows exact_math() noexcept {
  Rows rows{{"sqrt(D)D", Intrinsic::square_root},
            {"floor(D)D", Intrinsic::floor},
            {"ceil(D)D", Intrinsic::ceiling},
            {"rint(D)D", Intrinsic::round_to_even},
            {"fma(DDD)D", Intrinsic::multiply_add},
            {"fma(FFF)F", Intrinsic::multiply_add},
            {"multiplyHigh(JJ)J", Intrinsic::multiply_high}};
  for (const char type : {'I', 'J', 'F', 'D'}) {
    rows.push_back({fmt::format("min({0}{0}){0}", type), Intrinsic::minimum});
    rows.push_back({fmt::format("max({0}{0}){0}", type), Intrinsic::maximum});
    rows.push_back({fmt::format("abs({0}){0}", type), Intrinsic::absolute});
  }
  return rows;
}

Rows bit_operations(char type) noexcept {
  return {{fmt::format("bitCount({})I", type), Intrinsic::count_bits},
          {fmt::format("numberOfLeadingZeros({})I", type), Intrinsic::count_leading_zeros},
          {fmt::format("numberOfTrailingZeros({})I", type), Intrinsic::count_trailing_zeros},
          {fmt::format("reverseBytes({0}){0}", type), Intrinsic::reverse_bytes}};
}

/// Unsafe's accessors of one type that take a base and an offset.
void add_raw_accesses(Rows& rows, std::string_view type_name, std::string_view descriptor) {
  const BasicType type = basic_type_of(descriptor);
  const auto add = [&](std::string_view verb, std::string_view suffix, const std::string& rest, Action action,
                       Mode mode) {
    rows.push_back({fmt::format("{}{}{}(Ljava/lang/Object;J{}", verb, type_name, suffix, rest),
                    Intrinsic::raw_access,
                    {action, mode, type}});
  };
  const auto add_pair = [&](std::string_view get_suffix, std::string_view put_suffix, Mode mode) {
    add("get", get_suffix, fmt::format("){}", descriptor), Action::get, mode);
    add("put", put_suffix, fmt::format("{})V", descriptor), Action::put, mode);
  };
  add_pair("", "", Mode::plain);
  add_pair("Opaque", "Opaque", Mode::ordered);
  add_pair("Acquire", "Release", Mode::ordered);
  add_pair("Volatile", "Volatile", Mode::sequential);
  const bool is_integer = type == BasicType::int_ || type == BasicType::long_;
  if (is_integer || type == BasicType::char_ || type == BasicType::short_)
    add_pair("Unaligned", "Unaligned", Mode::unaligned);
  // The JDK makes the other types' updates out of these.
  if (!is_integer && type != BasicType::reference) return;

  const std::string update = fmt::format("{0}){0}", descriptor);
  add("compareAndSet", "", fmt::format("{0}{0})Z", descriptor), Action::compare_and_set, Mode::sequential);
  for (const std::string_view suffix : {"", "Acquire", "Release"}) {
    add("compareAndExchange", suffix, fmt::format("{}{}", descriptor, update), Action::compare_and_exchange,
        Mode::sequential);
    add("getAndSet", suffix, update, Action::get_and_set, Mode::sequential);
    if (is_integer) add("getAndAdd", suffix, update, Action::get_and_add, Mode::sequential);
  }
}

Rows unsafe_methods() noexcept {
  Rows rows{{"loadFence()V", Intrinsic::load_fence},
            {"storeFence()V", Intrinsic::store_fence},
            {"allocateInstance(Ljava/lang/Class;)Ljava/lang/Object;", Intrinsic::allocate_instance},
            {"allocateUninitializedArray(Ljava/lang/Class;I)Ljava/lang/Object;", Intrinsic::allocate_primitive_array}};
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kTypes{{{"Boolean", "Z"},
                                                                                 {"Byte", "B"},
                                                                                 {"Char", "C"},
                                                                                 {"Short", "S"},
                                                                                 {"Int", "I"},
                                                                                 {"Long", "J"},
                                                                                 {"Float", "F"},
                                                                                 {"Double", "D"},
                                                                                 {"Reference", "Ljava/lang/Object;"}}};
  for (const auto& [name, descriptor] : kTypes) add_raw_accesses(rows, name, descriptor);
  return rows;
}

const Intrinsics kIntrinsics[] = {
    {"java/lang/Math", exact_math()},
    {"java/lang/StrictMath", exact_math()},
    {"java/lang/Integer", bit_operations('I')},
    {"java/lang/Long", bit_operations('J')},
    {"jdk/internal/misc/Unsafe", unsafe_methods()},
    {"java/lang/Object",
     {{"getClass()Ljava/lang/Class;", Intrinsic::class_of_object}, {"hashCode()I", Intrinsic::identity_hash}}},
    {"java/lang/System",
     {{"identityHashCode(Ljava/lang/Object;)I", Intrinsic::identity_hash},
      {"arraycopy(Ljava/lang/Object;ILjava/lang/Object;II)V", Intrinsic::copy_array}}},
    {"java/lang/Class",
     {{"isInstance(Ljava/lang/Object;)Z", Intrinsic::is_instance},
      {"isAssignableFrom(Ljava/lang/Class;)Z", Intrinsic::is_assignable_from},
      {"isArray()Z", Intrinsic::is_array},
      {"isPrimitive()Z", Intrinsic::is_primitive},
      {"isInterface()Z", Intrinsic::is_interface}}},

    {"java/lang/StringUTF16",
     {{"getChar([BI)C", Intrinsic::get_wide_char}, {"putChar([BII)V", Intrinsic::put_wide_char}}},
    {"java/lang/ref/Reference", {{"reachabilityFence(Ljava/lang/Object;)V", Intrinsic::keep_alive}}},
    {"java/lang/invoke/MethodHandleImpl",
     {{"isCompileConstant(Ljava/lang/Object;)Z", Intrinsic::is_compile_constant},
      {"profileBoolean(Z[I)Z", Intrinsic::first_argument}}},
    {"jdk/internal/util/Preconditions",
     {{"checkIndex(IILjava/util/function/BiFunction;)I", Intrinsic::check_index},
      {"checkIndex(JJLjava/util/function/BiFunction;)J", Intrinsic::check_index}}},
    {"java/util/Objects", {{"checkIndex(II)I", Intrinsic::check_index_verbosely}}},
    {"java/lang/String", {{"checkIndex(II)V", Intrinsic::check_index_verbosely}}},
};

}  // namespace
}  // namespace cojvm::vm::jdk

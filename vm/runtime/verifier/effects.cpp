#include "vm/runtime/verifier/effects.hpp"

#include <algorithm>

#include "vm/classfile/spec_names.hpp"
#include "vm/classfile/stack_effect.hpp"
#include "vm/model/member_lookup.hpp"

namespace cojvm::vm::verifier {
namespace {

constexpr const char* kBadOperand = "Bad type on operand stack";
constexpr const char* kBadConstant = "Illegal type at constant pool entry";
constexpr std::size_t kMaxDimensions = 255;

Type primitive(char letter) { return Type::of({&letter, 1}); }
char letter_of(Op op) { return static_cast<char>(facts_of(op).type); }

/// Whether its facts say all that there is to check.
bool uses_only_numbers(Op op) {
  return within(op, Op::iconst_m1, Op::sipush) || within(op, Op::iadd, Op::if_icmple) || op == Op::tableswitch ||
         op == Op::lookupswitch;
}

Type constant_type(const ConstantPool& pool, std::uint16_t index) {
  switch (pool.tag(index)) {
    case Tag::dynamic:
      return Type::of(pool.member(index).descriptor);
    case Tag::string:
      return Type::named(spec::kString);
    case Tag::class_:
      return Type::named(spec::kClass);
    case Tag::method_type:
      return Type::named(spec::kMethodType);
    case Tag::method_handle:
      return Type::named(spec::kMethodHandle);
    default:
      return primitive(raw(pool.loaded_type(index)));
  }
}

}  // namespace

Effects::Effects(Hierarchy& hierarchy, const Method& method, State& state)
    : hierarchy_(hierarchy), method_(method), code_(*method.info->code), file_(*method.owner->file), state_(state) {}

void Effects::push(const Type& type) {
  state_.stack.push_back(type);
  if (type.is_wide()) state_.stack.push_back({Type::second_half});
  require(state_.stack.size() <= code_.max_stack, "Operand stack overflow");
}

Type Effects::pop_place() {
  require(!state_.stack.empty(), "Operand stack underflow");
  const Type type = state_.stack.back();
  state_.stack.pop_back();
  return type;
}

Type Effects::pop(const Type& wanted) {
  if (wanted.is_wide()) require(pop_place().kind == Type::second_half, kBadOperand);
  const Type type = pop_place();
  require(hierarchy_.is_assignable(type, wanted), kBadOperand);
  return type;
}

Type Effects::pop_reference() {
  const Type type = pop_place();
  require(type.is_reference(), kBadOperand);
  return type;
}

void Effects::pop_all(std::string_view letters) {
  for (std::size_t index = letters.size(); index-- > 0;) pop(primitive(letters[index]));
}

/// `element` is a descriptor letter, or zero for any.
Type Effects::pop_array(char element) {
  const Type array = pop_place();
  if (array.kind == Type::null) return array;
  require(array.is_array(), kBadOperand);
  const char actual = array.name[1] == '[' ? 'L' : array.name[1] == 'Z' ? 'B' : array.name[1];
  require(element == 0 || element == actual, kBadOperand);
  return array;
}

void Effects::load_local(const Instruction& instruction) {
  const char letter = letter_of(instruction.op);
  require(instruction.index + slots_of(BasicType{letter}) <= state_.locals.size(), "Illegal local variable number");
  const Type type = state_.locals[instruction.index];
  const bool is_whole = !type.is_wide() || (instruction.index + 1 < state_.locals.size() &&
                                            state_.locals[instruction.index + 1].kind == Type::second_half);
  require(is_whole && (letter == 'L' ? type.is_reference() : type == primitive(letter)), "Bad local variable type");
  if (instruction.op != Op::iinc) push(type);
}

void Effects::store_local(const Instruction& instruction) {
  const char letter = letter_of(instruction.op);
  const Type type = letter == 'L' ? pop_place() : pop(primitive(letter));
  require(letter != 'L' || type.is_reference() || type.kind == Type::return_address, kBadOperand);
  std::vector<Type>& locals = state_.locals;
  const std::size_t end = instruction.index + (type.is_wide() ? 2 : 1);
  require(end <= locals.size(), "Illegal local variable number");
  // Overwriting half of a long or double ruins the other half.
  if (instruction.index > 0 && locals[instruction.index - 1].is_wide()) locals[instruction.index - 1] = {};
  if (end < locals.size() && locals[end].kind == Type::second_half) locals[end] = {};
  locals[end - 1] = {Type::second_half};
  locals[instruction.index] = type;
}

void Effects::access_element(Op op) {
  const bool stores = op >= Op::iastore;
  const char letter = letter_of(op);
  if (stores) pop(letter == 'L' ? Type::named(spec::kObject) : primitive(letter));
  pop_all("I");
  const Type array = pop_array(letter);
  if (!stores)
    push(letter != 'L' ? primitive(letter) : array.kind == Type::null ? array : Type::of(array.name.substr(1)));
}

void Effects::shuffle(Op op) {
  std::vector<Type>& stack = state_.stack;
  // No instruction may cut a long or double in two.
  const auto cut_at = [&](std::size_t depth) {
    require(depth <= stack.size(), "Operand stack underflow");
    require(stack[stack.size() - depth].kind != Type::second_half, kBadOperand);
    return stack.end() - static_cast<std::ptrdiff_t>(depth);
  };
  if (op == Op::pop || op == Op::pop2) {
    const auto first = cut_at(op == Op::pop ? 1 : 2);
    stack.erase(first, stack.end());
  } else if (op == Op::swap) {
    std::iter_swap(cut_at(1), cut_at(2));
  } else {
    const std::size_t copied = distance(Op::dup, op) / 3 + 1;
    const std::vector<Type> top(cut_at(copied), stack.end());
    stack.insert(cut_at(copied + distance(Op::dup, op) % 3), top.begin(), top.end());
    require(stack.size() <= code_.max_stack, "Operand stack overflow");
  }
}

void Effects::load_constant(const Instruction& instruction) {
  const ConstantPool& pool = file_.pool;
  require(pool.is_loadable(instruction.index), kBadConstant);
  const Type type = constant_type(pool, instruction.index);
  require(type.is_wide() == (instruction.op == Op::ldc2_w), kBadConstant);
  push(type);
}

void Effects::leave(Op op) {
  if (method_.result_type == BasicType::void_) {
    require(op == Op::return_, "Method does not expect a return value");
    require(!state_.this_is_uninitialized, "Constructor must call super() or this() before return");
    return;
  }
  require(op != Op::return_, "Method expects a return value");
  const Type result = Type::of(Signature(method_.descriptor).result);
  const char letter = letter_of(op);
  require(letter == 'L' ? result.is_reference() : result == primitive(letter), "Bad return type");
  pop(result);
}

/// A protected member of a superclass in another package may be used only through this class and its subclasses.
void Effects::check_protected_use(std::string_view owner, const MemberRef& member, const Type& receiver) const {
  Class* named = method_.owner->super;
  while (named != nullptr && named->name != owner) named = named->super;
  if (named == nullptr) return;
  const Member* found = member.descriptor[0] == '('
                            ? static_cast<Member*>(find_method(*named, member.name, member.descriptor))
                            : find_field(*named, member.name, member.descriptor);
  if (found == nullptr || !found->has(flag::kProtected) || in_same_package(*found->owner, *method_.owner)) return;
  require(
      (receiver.is_array() && member.name == "clone") || hierarchy_.is_assignable(receiver, Type::named(file_.name)),
      "Bad access to protected data");
}

void Effects::access_field(const Instruction& instruction) {
  require(file_.pool.tag(instruction.index) == Tag::field, kBadConstant);
  const MemberRef field = file_.pool.member(instruction.index);
  const std::string_view owner = file_.pool.class_name(field.owner);
  const bool stores = instruction.op == Op::putstatic || instruction.op == Op::putfield;
  if (stores) pop(Type::of(field.descriptor));
  if (instruction.op >= Op::getfield) {
    const Type receiver = pop_place();
    const bool sets_own_early = stores && receiver.kind == Type::uninitialized_this && owner == file_.name &&
                                method_.owner->declared_field(field.name, field.descriptor) != nullptr;
    require(sets_own_early || hierarchy_.is_assignable(receiver, Type::named(owner)), kBadOperand);
    if (!sets_own_early) check_protected_use(owner, field, receiver);
  }
  if (!stores) push(Type::of(field.descriptor));
}

void Effects::replace_everywhere(Type old_type, const Type& new_type) {
  std::ranges::replace(state_.locals, old_type, new_type);
  std::ranges::replace(state_.stack, old_type, new_type);
}

void Effects::construct(std::string_view owner) {
  const Type object = pop_place();
  if (object.kind == Type::uninitialized_this) {
    require(owner == file_.name || owner == file_.super_name, "Bad <init> method call");
    state_.this_is_uninitialized = false;
    replace_everywhere(object, Type::named(file_.name));
    return;
  }
  require(object.kind == Type::uninitialized, "Bad operand type when invoking <init>");
  const Instruction creation = decode_instruction(code_.bytecode, object.bci);
  require(creation.op == Op::new_ && file_.pool.class_name(creation.index) == owner, "Call to wrong <init> method");
  replace_everywhere(object, Type::named(owner));
}

void Effects::invoke(const Instruction& instruction) {
  const Op op = instruction.op;
  const Tag tag = file_.pool.tag(instruction.index);
  const bool may_name_interface = (op == Op::invokestatic || op == Op::invokespecial) && file_.major_version >= 52;
  const Tag usual = op == Op::invokedynamic     ? Tag::invoke_dynamic
                    : op == Op::invokeinterface ? Tag::interface_method
                                                : Tag::method;
  require(tag == usual || (may_name_interface && tag == Tag::interface_method), kBadConstant);
  const MemberRef callee = file_.pool.member(instruction.index);
  require(callee.name != "<init>" || op == Op::invokespecial, "Illegal call to internal method");
  if (instruction.length == 5) {
    const unsigned count = op == Op::invokeinterface ? parameter_slots(callee.descriptor) + 1 : 0;
    require(read_u2(&code_.bytecode[instruction.bci + 3]) == count << 8, "Inconsistent args count operand");
  }
  const Signature signature(callee.descriptor);
  for (std::size_t index = signature.parameters.size(); index-- > 0;) pop(Type::of(signature.parameters[index]));
  if (op != Op::invokestatic && op != Op::invokedynamic) {
    const std::string_view owner = file_.pool.class_name(callee.owner);
    if (callee.name == "<init>") {
      construct(owner);
    } else if (op == Op::invokespecial) {
      const bool is_direct =
          owner == file_.name || owner == file_.super_name || std::ranges::count(file_.interface_names, owner) != 0;
      require(
          is_direct || (tag == Tag::method && hierarchy_.is_assignable(Type::named(file_.name), Type::named(owner))),
          "Bad invokespecial instruction: current class isn't assignable to reference class.");
      pop(Type::named(file_.name));
    } else {
      const Type receiver = pop(Type::named(owner));
      if (op == Op::invokevirtual) check_protected_use(owner, callee, receiver);
    }
  }
  if (signature.result != "V") push(Type::of(signature.result));
}

void Effects::create(const Instruction& instruction) {
  if (instruction.op == Op::newarray) {
    static constexpr std::array kNames{"[Z", "[C", "[F", "[D", "[B", "[S", "[I", "[J"};
    require(instruction.index - 4 < kNames.size(), "Illegal primitive array type");
    pop_all("I");
    push(Type::named(kNames[instruction.index - 4]));
    return;
  }
  const std::string_view name = file_.pool.class_name(instruction.index);
  const std::size_t dimensions = name.find_first_not_of('[');
  if (instruction.op == Op::new_) {
    require(dimensions == 0, "Illegal new instruction");
    const Type object{Type::uninitialized, instruction.bci};
    replace_everywhere(object, {});
    push(object);
  } else if (instruction.op == Op::anewarray) {
    require(dimensions < kMaxDimensions, "Array with too many dimensions");
    pop_all("I");
    push(hierarchy_.array_of(name));
  } else {
    require(instruction.value > 0 && std::cmp_less_equal(instruction.value, dimensions),
            "Illegal dimension in multianewarray instruction");
    pop_all(std::string(instruction.value, 'I'));
    push(Type::named(name));
  }
}

void Effects::apply(const Instruction& instruction) {
  const Op op = instruction.op;
  if (within(op, Op::iload, Op::aload) || op == Op::iinc) return load_local(instruction);
  if (within(op, Op::istore, Op::astore)) return store_local(instruction);
  if (within(op, Op::iaload, Op::saload) || within(op, Op::iastore, Op::sastore)) return access_element(op);
  if (within(op, Op::pop, Op::swap)) return shuffle(op);
  if (uses_only_numbers(op)) {
    pop_all(facts_of(op).pops);
    for (const char letter : facts_of(op).pushes) push(primitive(letter));
    return;
  }
  if (within(op, Op::ireturn, Op::return_)) return leave(op);
  if (within(op, Op::getstatic, Op::putfield)) return access_field(instruction);
  if (within(op, Op::invokevirtual, Op::invokedynamic)) return invoke(instruction);
  if (within(op, Op::new_, Op::anewarray) || op == Op::multianewarray) return create(instruction);
  switch (op) {
    case Op::aconst_null:
      return push({Type::null});
    case Op::ldc:
    case Op::ldc2_w:
      return load_constant(instruction);
    case Op::if_acmpeq:
    case Op::if_acmpne:
      pop_reference();
      [[fallthrough]];
    case Op::ifnull:
    case Op::ifnonnull:
    case Op::monitorenter:
    case Op::monitorexit:
      pop_reference();
      return;
    case Op::arraylength:
      pop_array(0);
      return push({Type::int_});
    case Op::athrow:
      pop(Type::named(spec::kThrowable));
      return;
    case Op::checkcast:
    case Op::instanceof: {
      const Type target = Type::named(file_.pool.class_name(instruction.index));
      pop(Type::named(spec::kObject));
      return push(op == Op::checkcast ? target : Type{Type::int_});
    }
    case Op::jsr:
      return push({Type::return_address, instruction.index});
    case Op::ret:
      require(instruction.index < state_.locals.size() && state_.locals[instruction.index].kind == Type::return_address,
              "Register does not contain return address");
      return;
    default:  // nop and goto.
      return;
  }
}

}  // namespace cojvm::vm::verifier

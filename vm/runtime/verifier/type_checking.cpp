#include "vm/runtime/verifier/effects.hpp"
#include "vm/runtime/verifier/method_flow.hpp"

namespace cojvm::vm::verifier {
namespace {

// The first frame type of each kind in a StackMapTable.
constexpr unsigned kOneOperand = 64, kReserved = 128, kOneOperandExtended = 247, kSameExtended = 251, kFull = 255;

void read_types(const MethodBody& body, Reader& reader, unsigned count, std::vector<Type>& types) {
  static constexpr std::array kSimple{
      Type::top, Type::int_, Type::float_, Type::double_, Type::long_, Type::null, Type::uninitialized_this};
  for (; count > 0; --count) {
    const unsigned tag = reader.u1();
    if (tag < kSimple.size()) {
      if (types.emplace_back(Type{kSimple[tag]}).is_wide()) types.push_back({Type::second_half});
    } else if (tag == kSimple.size()) {
      types.push_back(Type::named(body.method.owner->pool().class_name(reader.u2())));
    } else {
      require(tag == kSimple.size() + 1, "StackMapTable error: bad verification type");
      require(body.at(types.emplace_back(Type{Type::uninitialized, reader.u2()}).bci).op == Op::new_,
              "StackMapTable error: bad offset for Uninitialized");
    }
  }
}

void chop(std::vector<Type>& locals, unsigned count) {
  for (; count > 0; --count) {
    require(!locals.empty(), "StackMapTable error: bad chop");
    locals.resize(locals.size() - (locals.back().kind == Type::second_half ? 2 : 1));
  }
}

std::map<std::uint32_t, State> read_stack_maps(const MethodBody& body) {
  std::map<std::uint32_t, State> maps;
  const auto data = body.code.attributes.find("StackMapTable");
  if (!data) return maps;
  Reader reader(*data);
  std::vector<Type> locals = body.parameters;
  std::uint32_t next_bci = 0;
  for (unsigned count = reader.u2(); count > 0; --count) {
    const unsigned kind = reader.u1();
    require(kind < kReserved || kind >= kOneOperandExtended, "StackMapTable error: reserved frame type");
    const std::uint32_t bci = body.at(next_bci + (kind < kReserved ? kind % kOneOperand : reader.u2())).bci;
    std::vector<Type> stack;
    if (kind == kFull) {
      locals.clear();
      read_types(body, reader, reader.u2(), locals);
      read_types(body, reader, reader.u2(), stack);
    } else if (kind >= kSameExtended) {
      read_types(body, reader, kind - kSameExtended, locals);
    } else if (kind > kOneOperandExtended) {
      chop(locals, kSameExtended - kind);
    } else if (kind >= kOneOperand) {
      read_types(body, reader, 1, stack);
    }
    require(stack.size() <= body.code.max_stack, "Operand stack overflow");
    (maps[bci] = body.state_with(locals)).stack = std::move(stack);
    next_bci = bci + 1;
  }
  return maps;
}

}  // namespace

void check_types(const MethodBody& body) {
  const std::map<std::uint32_t, State> maps = read_stack_maps(body);
  const auto check_jump = [&](const State& from, std::uint32_t target) {
    const auto map = maps.find(target);
    if (map == maps.end()) throw Rejected(fmt::format("Expecting a stackmap frame at branch target {}", target));
    if (!body.hierarchy.is_assignable(from, map->second))
      throw Rejected(fmt::format("Inconsistent stackmap frames at branch target {}", target));
  };
  State state = body.state_with(body.parameters);
  Effects effects(body.hierarchy, body.method, state);
  bool is_reached = true;
  for (const Instruction& instruction : body.instructions) {
    require(instruction.op != Op::jsr && instruction.op != Op::ret, "Bad instruction");
    if (const auto map = maps.find(instruction.bci); map != maps.end()) {
      if (is_reached) check_jump(state, instruction.bci);
      state = map->second;
    } else {
      require(is_reached, "Expecting a stack map frame");
    }
    for (const ExceptionHandler& handler : body.code.handlers) {
      if (instruction.bci >= handler.start && instruction.bci < handler.end)
        check_jump(body.state_in_handler(state, handler), handler.handler);
    }
    effects.apply(instruction);
    for (const std::uint32_t target : jump_targets(body.code.bytecode, instruction)) check_jump(state, target);
    is_reached = falls_through(instruction.op);
  }
  require(!is_reached, "Control flow falls through code end");
}

}  // namespace cojvm::vm::verifier

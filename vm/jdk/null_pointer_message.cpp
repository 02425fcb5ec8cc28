// NullPointerException's message, in the stock VM's words: what failed, and which expression was null.

#include <map>
#include <set>

#include "vm/classfile/stack_effect.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/stack_traces.hpp"
#include "vm/jdk/strings.hpp"

namespace cojvm::vm::jdk {
namespace {

constexpr int kUnknown = -1;
constexpr int kMaxDetail = 5;

/// Before an instruction: for each place on the operand stack, the bci that made its value.
struct Origins {
  std::vector<int> stack;
  std::set<std::uint32_t> written_locals;
};

std::string abbreviated(std::string names) {
  for (const std::string_view name : {"java.lang.Object", "java.lang.String"}) {
    for (std::size_t at = names.find(name); at != std::string::npos; at = names.find(name, at + 1)) {
      if (at == 0 || names[at - 1] == ' ') names.erase(at, name.rfind('.') + 1);
    }
  }
  return names;
}

class Explanation {
 public:
  explicit Explanation(const Method& method)
      : method_(method), code_(*method.info->code), pool_(method.owner->pool()) {}

  /// Empty if the instruction cannot have thrown by itself.
  std::string of(std::uint32_t bci) {
    const Instruction failed = decode_instruction(code_.bytecode, bci);
    std::string action = failed_action(failed);
    if (action.empty()) return {};
    trace_origins(bci);
    const int origin = origin_of(bci, stack_effect(pool_, failed).popped - 1);
    const std::string expression = describe(origin, kMaxDetail);
    if (expression.empty()) return action;
    const bool is_call = within(decode_instruction(code_.bytecode, origin).op, Op::invokevirtual, Op::invokeinterface);
    return fmt::format("{} because {}\"{}\" is null", action, is_call ? "the return value of " : "", expression);
  }

 private:
  std::string owner_name(const MemberRef& member) const {
    const std::string name = dotted(pool_.class_name(member.owner));
    return name == "java.lang.Object" || name == "java.lang.String" ? abbreviated(name) : name;
  }

  std::string method_name(const Instruction& call) const {
    const MemberRef callee = pool_.member(call.index);
    return fmt::format("{}.{}({})", owner_name(callee), callee.name,
                       abbreviated(readable_parameters(callee.descriptor)));
  }

  std::string failed_action(const Instruction& failed) const {
    static constexpr std::array kElements{"int", "long", "float", "double", "object", "byte/boolean", "char", "short"};
    const Op op = failed.op;
    if (within(op, Op::iaload, Op::saload))
      return fmt::format("Cannot load from {} array", kElements[distance(Op::iaload, op)]);
    if (within(op, Op::iastore, Op::sastore))
      return fmt::format("Cannot store to {} array", kElements[distance(Op::iastore, op)]);
    if (op == Op::getfield || op == Op::putfield) {
      return fmt::format("Cannot {} field \"{}\"", op == Op::getfield ? "read" : "assign",
                         pool_.member(failed.index).name);
    }
    if (op == Op::invokevirtual || op == Op::invokespecial || op == Op::invokeinterface) {
      return pool_.member(failed.index).name == "<init>" ? ""
                                                         : fmt::format("Cannot invoke \"{}\"", method_name(failed));
    }
    if (op == Op::monitorenter || op == Op::monitorexit)
      return fmt::format("Cannot {} synchronized block", op == Op::monitorenter ? "enter" : "exit");
    return op == Op::arraylength ? "Cannot read the array length" : op == Op::athrow ? "Cannot throw exception" : "";
  }

  Origins after(const Instruction& instruction, Origins state) const {
    const Op op = instruction.op;
    const StackEffect effect = stack_effect(pool_, instruction);
    std::vector<int>& stack = state.stack;
    if (within(op, Op::dup, Op::dup2_x2)) {
      const std::vector<int> top(stack.end() - (effect.pushed - effect.popped), stack.end());
      stack.insert(stack.end() - effect.popped, top.begin(), top.end());
    } else if (op == Op::swap) {
      std::iter_swap(stack.end() - 1, stack.end() - 2);
    } else if (op != Op::checkcast) {
      stack.resize(stack.size() - effect.popped);
      stack.insert(stack.end(), effect.pushed, static_cast<int>(instruction.bci));
    }
    for (unsigned half = 0; within(op, Op::istore, Op::astore) && half < effect.popped; ++half)
      state.written_locals.insert(instruction.index + half);
    return state;
  }

  void flow(std::uint32_t bci, const Origins& incoming) {
    Origins& known = before_.try_emplace(bci, incoming).first->second;
    known.written_locals.insert(incoming.written_locals.begin(), incoming.written_locals.end());
    for (std::size_t place = 0; place < std::min(known.stack.size(), incoming.stack.size()); ++place) {
      if (known.stack[place] != incoming.stack[place]) known.stack[place] = kUnknown;
    }
  }

  /// Passes over the code in order, and stops as soon as it comes to `goal` knowing its state.
  void trace_origins(std::uint32_t goal) {
    before_[0];
    for (const ExceptionHandler& handler : code_.handlers) before_[handler.handler].stack = {kUnknown};
    for (std::size_t known = 0; std::exchange(known, before_.size()) != before_.size();) {
      for (const auto& [bci, state] : before_) {
        if (bci == goal) return;
        const Instruction instruction = decode_instruction(code_.bytecode, bci);
        const Origins next = after(instruction, state);
        if (falls_through(instruction.op)) flow(instruction.next(), next);
        for (const std::uint32_t target : jump_targets(code_.bytecode, instruction)) flow(target, next);
      }
    }
  }

  int origin_of(std::uint32_t bci, std::size_t depth) const {
    const auto found = before_.find(bci);
    return found == before_.end() || depth >= found->second.stack.size() ? kUnknown
                                                                         : found->second.stack.rbegin()[depth];
  }

  std::string local_name(const Instruction& load) const {
    if (const auto table = code_.attributes.find("LocalVariableTable")) {
      Reader reader(*table);
      for (unsigned count = reader.u2(); count > 0; --count) {
        const std::array<unsigned, 5> row{reader.u2(), reader.u2(), reader.u2(), reader.u2(), reader.u2()};
        const auto& [start, length, name, descriptor, slot] = row;
        if (slot == load.index && load.bci >= start && load.bci <= start + length && pool_.tag(name) == Tag::utf8)
          return std::string(pool_.utf8(name));
      }
    }
    if (!before_.at(load.bci).written_locals.contains(load.index)) {
      if (load.index == 0 && !method_.is_static()) return "this";
      unsigned end = method_.is_static() ? 0 : 1;
      const Signature signature(method_.descriptor);
      for (std::size_t index = 0; index < signature.parameters.size(); ++index) {
        end += slots_of(basic_type_of(signature.parameters[index]));
        if (load.index < end) return fmt::format("<parameter{}>", index + 1);
      }
    }
    return fmt::format("<local{}>", load.index);
  }

  /// Empty if the value's source cannot be told.
  std::string describe(int origin, int detail) const {
    if (origin == kUnknown || detail == 0) return {};
    const Instruction source = decode_instruction(code_.bytecode, origin);
    const Op op = source.op;
    if (op == Op::iload || op == Op::aload) return local_name(source);
    if (op == Op::aconst_null) return "null";
    if (within(op, Op::iconst_m1, Op::iconst_5))
      return std::to_string(static_cast<int>(distance(Op::iconst_m1, op)) - 1);
    if (op == Op::bipush || op == Op::sipush) return std::to_string(source.value);
    if (op == Op::iaload || op == Op::aaload) {
      const auto or_dots = [](const std::string& text) { return text.empty() ? "..." : text; };
      return fmt::format("{}[{}]", or_dots(describe(origin_of(origin, 1), detail - 1)),
                         or_dots(describe(origin_of(origin, 0), detail)));
    }
    if (op == Op::getstatic || op == Op::getfield) {
      const MemberRef field = pool_.member(source.index);
      const std::string holder = op == Op::getstatic ? owner_name(field) : describe(origin_of(origin, 0), detail - 1);
      return fmt::format("{}{}{}", holder, holder.empty() ? "" : ".", field.name);
    }
    return within(op, Op::invokevirtual, Op::invokeinterface) ? method_name(source) : "";
  }

  const Method& method_;
  const Code& code_;
  const ConstantPool& pool_;
  std::map<std::uint32_t, Origins> before_;
};

Object* extended_message(JavaThread& thread, Object* exception) {
  const std::optional<PackedLocation> location = throw_location(exception);
  if (!location || location->method().code == nullptr) return nullptr;
  const std::string message = Explanation(location->method()).of(location->bci);
  return message.empty() ? nullptr : new_string(thread, message);
}

const Builtins kExceptionBuiltins("java/lang/NullPointerException",
                                  {{"getExtendedNPEMessage()Ljava/lang/String;", local<extended_message>}});

}  // namespace
}  // namespace cojvm::vm::jdk

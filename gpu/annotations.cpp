#include "gpu/annotations.hpp"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <map>

namespace cojvm::gpu {
namespace {

using vm::Op;
using vm::Reader;

/// A local variable, and where it is in scope.
struct Variable {
  std::uint32_t start;
  std::uint32_t end;
  std::uint16_t slot;
};

/// Annotations count by their simple name, whatever their package.
bool is_named(std::string_view descriptor, std::string_view name) {
  const std::size_t separator = descriptor.find_last_of("/$");
  return descriptor.substr(separator == std::string_view::npos ? 1 : separator + 1) == std::string(name) + ';';
}

class AnnotationReader {
 public:
  explicit AnnotationReader(const vm::Method& method) : method_(method), pool_(method.owner->pool()) {
    for (const vm::Attribute& attribute : method.code->attributes.all) {
      if (attribute.name.ends_with("isibleTypeAnnotations")) read_type_annotations(Reader(attribute.data));
    }
    for (const vm::Attribute& attribute : method.info->attributes.all) {
      if (attribute.name.ends_with("isibleTypeAnnotations")) read_type_annotations(Reader(attribute.data));
      if (attribute.name.ends_with("isibleParameterAnnotations")) read_parameter_annotations(Reader(attribute.data));
      if (attribute.name.ends_with("isibleAnnotations")) read_method_annotations(Reader(attribute.data));
    }
  }

  std::vector<Variable> parallel;
  std::vector<Variable> reduced;
  /// What is wrong with the method's own mark, should it mark no loop. Empty if it has none.
  std::string_view problem_of_method;

 private:
  std::vector<Variable> parameter(unsigned position) const {
    const vm::Signature signature(method_.descriptor);
    if (position >= signature.parameters.size()) return {};
    std::uint16_t slot = method_.is_static() ? 0 : 1;
    for (unsigned i = 0; i < position; ++i) slot += vm::slots_of(vm::basic_type_of(signature.parameters[i]));
    return {{0, static_cast<std::uint32_t>(method_.code->bytecode.size()), slot}};
  }

  void read_annotation_of(Reader& in, const std::vector<Variable>& variables) {
    const std::string_view type = pool_.utf8(in.u2());
    if (is_named(type, "Parallel")) std::ranges::copy(variables, std::back_inserter(parallel));
    if (is_named(type, "Reduce")) std::ranges::copy(variables, std::back_inserter(reduced));
    vm::skip_annotation_elements(in);
  }

  /// The target_info of JVMS 4.7.20.
  std::vector<Variable> read_target(Reader& in) const {
    constexpr std::uint8_t kParameter = 0x16, kLocalVariable = 0x40, kResourceVariable = 0x41;
    const std::uint8_t kind = in.u1();
    if (kind == kParameter) return parameter(in.u1());
    std::vector<Variable> variables;
    if (kind == kLocalVariable || kind == kResourceVariable) {
      for (unsigned count = in.u2(); count > 0; --count) {
        const std::uint32_t start = in.u2();
        variables.push_back({start, start + in.u2(), in.u2()});
      }
    } else {
      in.take(kind <= 0x01 ? 1 : kind >= 0x13 && kind <= 0x15 ? 0 : kind >= 0x47 ? 3 : 2);
    }
    return variables;
  }

  void read_type_annotations(Reader in) {
    for (unsigned count = in.u2(); count > 0; --count) {
      const std::vector<Variable> variables = read_target(in);
      in.take(std::size_t{2} * in.u1());  // The path within the type.
      read_annotation_of(in, variables);
    }
  }

  void read_parameter_annotations(Reader in) {
    const unsigned parameters = in.u1();
    for (unsigned position = 0; position < parameters; ++position) {
      for (unsigned count = in.u2(); count > 0; --count) read_annotation_of(in, parameter(position));
    }
  }

  void read_method_annotations(Reader in) {
    for (unsigned count = in.u2(); count > 0; --count) {
      const bool is_parallel = is_named(pool_.utf8(in.u2()), "Parallel");
      Reader elements = in;
      vm::skip_annotation_elements(in);
      if (is_parallel) problem_of_method = "the mark on its method names no loop: put @Parallel on the loop's variable";
      if (!is_parallel || elements.u2() == 0 || pool_.utf8(elements.u2()) != "loops" || elements.u1() != '[') continue;
      for (unsigned names = elements.u2(); names > 0 && elements.u1() == 's'; --names) {
        add_named(pool_.utf8(elements.u2()));
      }
    }
  }

  void add_named(std::string_view name) {
    const std::optional<base::ByteView> table = method_.code->attributes.find("LocalVariableTable");
    if (!table) problem_of_method = "the class has no variable names: compile it with javac -g";
    if (!table) return;
    Reader in(*table);
    for (unsigned count = in.u2(); count > 0; --count) {
      const std::uint32_t start = in.u2();
      const std::uint32_t end = start + in.u2();
      const bool matches = pool_.utf8(in.u2()) == name;
      in.u2();  // The descriptor.
      const std::uint16_t slot = in.u2();
      if (matches) parallel.push_back({start, end, slot});
    }
  }

  const vm::Method& method_;
  const vm::ConstantPool& pool_;
};

/// The first loop in the variable's scope that advances it.
const jit::LoopRange* advancing_loop(const jit::ControlFlow& flow, const Variable& index) {
  for (const jit::LoopRange& loop : flow.loops()) {
    if (loop.header < index.start || loop.header >= index.end || index.slot >= flow.code().max_locals) continue;
    jit::LocalSet assigned(flow.code().max_locals);
    for (std::uint32_t bci = loop.header; bci < loop.end; bci = flow.at(bci).next()) {
      jit::ControlFlow::note_assigned(flow.at(bci), assigned);
    }
    if (assigned[index.slot] && flow.live_at(loop.header)[index.slot]) return &loop;
  }
  return nullptr;
}

/// Whether the code at the header is what javac makes of a for-each loop, up to the start of the variable's scope.
bool fetches_element(const jit::ControlFlow& flow, std::uint32_t header, const Variable& element) {
  static constexpr std::array kOverArray{Op::iload, Op::iload, Op::if_icmpge, Op::aload, Op::iload};
  static constexpr std::array kOverIterator{Op::aload, Op::invokeinterface, Op::ifeq, Op::aload, Op::invokeinterface};
  std::vector<vm::Instruction> code;
  for (std::uint32_t bci = header; bci < element.start; bci = flow.at(bci).next()) code.push_back(flow.at(bci));
  if (code.size() <= kOverArray.size() || !jit::is_local_store(code.back().op)) return false;

  // The loop's hidden variables lie just below the element.
  const auto ops = std::span(code).first(kOverArray.size());
  std::size_t fetched = kOverArray.size();
  if (std::ranges::equal(ops, kOverArray, {}, &vm::Instruction::op)) {
    const bool is_hidden = code[0].index + 1 == element.slot && code[1].index + 2 == element.slot &&
                           code[3].index + 3 == element.slot && code[4].index == code[0].index;
    if (!is_hidden || !within(code[fetched++].op, Op::iaload, Op::saload)) return false;
  } else if (!std::ranges::equal(ops, kOverIterator, {}, &vm::Instruction::op) || code[0].index + 1 != element.slot) {
    return false;
  }
  return std::all_of(code.begin() + fetched, code.end() - 1, [](const vm::Instruction& conversion) {
    return within(conversion.op, Op::i2l, Op::i2s) || conversion.op == Op::checkcast ||
           conversion.op == Op::invokevirtual || conversion.op == Op::invokestatic;
  });
}

/// The loop whose element the variable is, if any.
const jit::LoopRange* for_each_loop(const jit::ControlFlow& flow, const Variable& element) {
  for (const jit::LoopRange& loop : llvm::reverse(flow.loops())) {
    if (loop.header >= element.start || !loop.contains(element.start)) continue;
    return fetches_element(flow, loop.header, element) ? &loop : nullptr;
  }
  return nullptr;
}

struct MarkedLoop {
  jit::LoopRange loop;
  std::uint32_t scope_end;
  std::string problem;
  std::optional<Nest::Iterator> iterator;
};

/// By header.
std::map<std::uint32_t, MarkedLoop> marked_loops(const jit::ControlFlow& flow, const AnnotationReader& annotations) {
  std::map<std::uint32_t, MarkedLoop> loops;
  for (const Variable& variable : annotations.parallel) {
    const jit::LoopRange* around = for_each_loop(flow, variable);
    const jit::LoopRange* advancing = advancing_loop(flow, variable);
    if (around == nullptr && advancing == nullptr) continue;
    const jit::LoopRange& loop = around != nullptr ? *around : *advancing;
    MarkedLoop& marked = loops.try_emplace(loop.header, loop, variable.end).first->second;
    if (around != nullptr && flow.at(loop.header).op == Op::aload)
      marked.iterator = {static_cast<std::uint16_t>(flow.at(loop.header).index), variable.start};
    // A loop over indices around `for (@Parallel int at = starts[s]; ...)` can have the very same bytecode.
    if (around != nullptr && advancing != nullptr) {
      marked.problem =
          "an inner loop advances its for-each variable, so the mark could mean either loop: loop over indices instead";
    }
  }
  if (loops.empty() && !annotations.problem_of_method.empty() && !flow.loops().empty()) {
    loops.try_emplace(flow.loops()[0].header, flow.loops()[0], 0, std::string(annotations.problem_of_method));
  }
  return loops;
}

bool leaves_early(const jit::ControlFlow& flow, const jit::LoopRange& loop) {
  unsigned exits = 0;
  for (std::uint32_t bci = loop.header; bci < loop.end; bci = flow.at(bci).next()) {
    exits += within(flow.at(bci).op, Op::ireturn, Op::return_) ? 1 : 0;
    for (const std::uint32_t target : flow.successors(flow.at(bci))) exits += loop.contains(target) ? 0 : 1;
  }
  return exits > 1;
}

Nest stray_mark(vm::Method& method, std::uint32_t bci, std::string_view problem) {
  return {.method = &method, .entry_bci = bci, .problem = std::string(problem), .kind = Nest::Kind::stray};
}

/// Those on a variable that no loop advances, and that is not declared along with a loop's.
void add_stray_marks(vm::Method& method, const jit::ControlFlow& flow, const AnnotationReader& annotations,
                     std::vector<Nest>& nests) {
  const auto has_loop = [&](const Variable& one) {
    return for_each_loop(flow, one) != nullptr || advancing_loop(flow, one) != nullptr;
  };
  for (const Variable& variable : annotations.parallel) {
    const auto excuses = [&](const Variable& other) { return other.end == variable.end && has_loop(other); };
    if (std::ranges::any_of(annotations.parallel, excuses)) continue;
    nests.push_back(stray_mark(method, std::max(variable.start, 1U) - 1,
                               "no loop advances the marked variable: mark the index of a for loop"));
  }
  if (nests.empty()) nests.push_back(stray_mark(method, 0, annotations.problem_of_method));
}

std::vector<Nest> nests_of(vm::Method& method) {
  const AnnotationReader annotations(method);
  if (annotations.parallel.empty() && annotations.problem_of_method.empty()) return {};
  const jit::ControlFlow flow(*method.code);
  const std::map<std::uint32_t, MarkedLoop> loops = marked_loops(flow, annotations);
  std::vector<Nest> nests;
  for (const auto& [header, marked] : loops) {
    if (!nests.empty() && nests.back().loop.contains(header)) {
      // In `for (@Parallel int i = 0, k; ...)`, the mark on k is about this loop too, whatever else advances k.
      const bool is_outer_variable = std::ranges::any_of(
          loops, [&](const auto& outer) { return outer.first < header && outer.second.loop.end == marked.scope_end; });
      if (!is_outer_variable && marked.problem.empty()) nests.back().inner_headers.push_back(header);
      nests.back().marked_lines.push_back(method.code->line_of(header));
      continue;
    }
    const vm::Instruction* entry = header != 0 ? &flow.at(header) - 1 : nullptr;
    if (entry == nullptr || !jit::is_local_store(entry->op)) {
      nests.push_back(
          stray_mark(method, header, "the marked variable is not set just before its loop: write a for loop"));
      continue;
    }
    Nest& nest = nests.emplace_back(&method, entry->bci, marked.loop);
    nest.problem = marked.problem;
    nest.marked_lines = {method.code->line_of(entry->bci)};
    nest.iterator = marked.iterator;
    nest.leaves_early = leaves_early(flow, marked.loop);
    for (const Variable& variable : annotations.reduced) {
      if (variable.start <= header && header < variable.end) nest.reduced_locals.push_back(variable.slot);
    }
  }
  add_stray_marks(method, flow, annotations, nests);
  return nests;
}

}  // namespace

std::string Nest::name() const {
  return fmt::format("{}.{}:{}", caller->owner->java_name(), caller->name, caller->code->line_of(caller_bci));
}

std::string_view Nest::name_of_local(std::uint16_t local) const try {
  const std::optional<base::ByteView> table = method->code->attributes.find("LocalVariableTable");
  if (!table) return {};
  Reader in(*table);
  for (unsigned count = in.u2(); count > 0; --count) {
    const std::uint32_t start = in.u2();
    const std::uint32_t end = start + in.u2();
    const std::uint16_t name = in.u2();
    in.u2();  // The descriptor.
    if (in.u2() == local && start <= loop.header && loop.header < end) return method->owner->pool().utf8(name);
  }
  return {};
} catch (const vm::MalformedClass&) {
  return {};
}

std::string Nest::describe_local(std::uint16_t local) const {
  if (const std::string_view name = name_of_local(local); !name.empty()) return fmt::format("the variable {}", name);
  vm::Instruction store = vm::decode_instruction(method->code->bytecode, loop.header);
  while (store.next() < loop.end && !(store.index == local && (jit::is_local_store(store.op) || store.op == Op::iinc)))
    store = vm::decode_instruction(method->code->bytecode, store.next());
  return fmt::format("the variable that line {} assigns", method->code->line_of(store.bci));
}

Nest offered_nest(Nest::Kind kind, vm::Method& loop, vm::Method& caller, std::uint32_t bci) {
  Nest nest{.method = &loop,
            .entry_bci = 0,
            .loop = jit::ControlFlow(*loop.code).loops().front(),
            .kind = kind,
            .caller = &caller,
            .caller_bci = bci};
  for (std::uint16_t local = 1; local < loop.max_locals; ++local) nest.reduced_locals.push_back(local);
  return nest;
}

bool is_marked_reduce(const vm::Field& field) try {
  if (field.info == nullptr) return false;
  for (const vm::Attribute& attribute : field.info->attributes.all) {
    const bool is_of_type = attribute.name.ends_with("isibleTypeAnnotations");
    if (!is_of_type && !attribute.name.ends_with("isibleAnnotations")) continue;
    Reader in(attribute.data);
    for (unsigned count = in.u2(); count > 0; --count) {
      if (is_of_type) {
        in.u1();                            // The target is the field.
        in.take(std::size_t{2} * in.u1());  // The path within the type.
      }
      if (is_named(field.owner->pool().utf8(in.u2()), "Reduce")) return true;
      vm::skip_annotation_elements(in);
    }
  }
  return false;
} catch (const vm::MalformedClass&) {
  return false;
}

std::vector<Nest> find_nests(vm::Method& method) {
  try {
    return nests_of(method);
  } catch (const vm::MalformedClass&) {
    return {};
  } catch (const jit::Refusal&) {
    return {};
  }
}

}  // namespace cojvm::gpu

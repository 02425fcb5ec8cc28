#include "vm/classfile/opcodes.hpp"

#include <array>

namespace cojvm::vm {
namespace {

struct Row {
  Op op;
  std::string_view pops;
  std::string_view pushes;
  char type = 'V';
};

// clang-format off
constexpr Row kRows[] = {
    {Op::aconst_null, "", "L", 'L'}, {Op::iconst_m1, "", "I", 'I'}, {Op::iconst_0, "", "I", 'I'},
    {Op::iconst_1, "", "I", 'I'}, {Op::iconst_2, "", "I", 'I'}, {Op::iconst_3, "", "I", 'I'},
    {Op::iconst_4, "", "I", 'I'}, {Op::iconst_5, "", "I", 'I'}, {Op::lconst_0, "", "J", 'J'},
    {Op::lconst_1, "", "J", 'J'}, {Op::fconst_0, "", "F", 'F'}, {Op::fconst_1, "", "F", 'F'},
    {Op::fconst_2, "", "F", 'F'}, {Op::dconst_0, "", "D", 'D'}, {Op::dconst_1, "", "D", 'D'},
    {Op::bipush, "", "I", 'I'}, {Op::sipush, "", "I", 'I'}, {Op::ldc, "", "_"}, {Op::ldc2_w, "", "__"},
    {Op::iload, "", "I", 'I'}, {Op::lload, "", "J", 'J'}, {Op::fload, "", "F", 'F'}, {Op::dload, "", "D", 'D'},
    {Op::aload, "", "L", 'L'}, {Op::iaload, "LI", "I", 'I'}, {Op::laload, "LI", "J", 'J'}, {Op::faload, "LI", "F", 'F'},
    {Op::daload, "LI", "D", 'D'}, {Op::aaload, "LI", "L", 'L'}, {Op::baload, "LI", "I", 'B'},
    {Op::caload, "LI", "I", 'C'}, {Op::saload, "LI", "I", 'S'}, {Op::istore, "I", "", 'I'}, {Op::lstore, "J", "", 'J'},
    {Op::fstore, "F", "", 'F'}, {Op::dstore, "D", "", 'D'}, {Op::astore, "L", "", 'L'}, {Op::iastore, "LII", "", 'I'},
    {Op::lastore, "LIJ", "", 'J'}, {Op::fastore, "LIF", "", 'F'}, {Op::dastore, "LID", "", 'D'},
    {Op::aastore, "LIL", "", 'L'}, {Op::bastore, "LII", "", 'B'}, {Op::castore, "LII", "", 'C'},
    {Op::sastore, "LII", "", 'S'}, {Op::pop, "_", ""}, {Op::pop2, "__", ""}, {Op::dup, "_", "__"},
    {Op::dup_x1, "__", "___"}, {Op::dup_x2, "___", "____"}, {Op::dup2, "__", "____"}, {Op::dup2_x1, "___", "_____"},
    {Op::dup2_x2, "____", "______"}, {Op::swap, "__", "__"}, {Op::iadd, "II", "I", 'I'}, {Op::ladd, "JJ", "J", 'J'},
    {Op::fadd, "FF", "F", 'F'}, {Op::dadd, "DD", "D", 'D'}, {Op::isub, "II", "I", 'I'}, {Op::lsub, "JJ", "J", 'J'},
    {Op::fsub, "FF", "F", 'F'}, {Op::dsub, "DD", "D", 'D'}, {Op::imul, "II", "I", 'I'}, {Op::lmul, "JJ", "J", 'J'},
    {Op::fmul, "FF", "F", 'F'}, {Op::dmul, "DD", "D", 'D'}, {Op::idiv, "II", "I", 'I'}, {Op::ldiv, "JJ", "J", 'J'},
    {Op::fdiv, "FF", "F", 'F'}, {Op::ddiv, "DD", "D", 'D'}, {Op::irem, "II", "I", 'I'}, {Op::lrem, "JJ", "J", 'J'},
    {Op::frem, "FF", "F", 'F'}, {Op::drem, "DD", "D", 'D'}, {Op::ineg, "I", "I", 'I'}, {Op::lneg, "J", "J", 'J'},
    {Op::fneg, "F", "F", 'F'}, {Op::dneg, "D", "D", 'D'}, {Op::ishl, "II", "I", 'I'}, {Op::lshl, "JI", "J", 'J'},
    {Op::ishr, "II", "I", 'I'}, {Op::lshr, "JI", "J", 'J'}, {Op::iushr, "II", "I", 'I'}, {Op::lushr, "JI", "J", 'J'},
    {Op::iand, "II", "I", 'I'}, {Op::land, "JJ", "J", 'J'}, {Op::ior, "II", "I", 'I'}, {Op::lor, "JJ", "J", 'J'},
    {Op::ixor, "II", "I", 'I'}, {Op::lxor, "JJ", "J", 'J'}, {Op::iinc, "", "", 'I'}, {Op::i2l, "I", "J", 'J'},
    {Op::i2f, "I", "F", 'F'}, {Op::i2d, "I", "D", 'D'}, {Op::l2i, "J", "I", 'I'}, {Op::l2f, "J", "F", 'F'},
    {Op::l2d, "J", "D", 'D'}, {Op::f2i, "F", "I", 'I'}, {Op::f2l, "F", "J", 'J'}, {Op::f2d, "F", "D", 'D'},
    {Op::d2i, "D", "I", 'I'}, {Op::d2l, "D", "J", 'J'}, {Op::d2f, "D", "F", 'F'}, {Op::i2b, "I", "I", 'B'},
    {Op::i2c, "I", "I", 'C'}, {Op::i2s, "I", "I", 'S'}, {Op::lcmp, "JJ", "I", 'J'}, {Op::fcmpl, "FF", "I", 'F'},
    {Op::fcmpg, "FF", "I", 'F'}, {Op::dcmpl, "DD", "I", 'D'}, {Op::dcmpg, "DD", "I", 'D'}, {Op::ifeq, "I", ""},
    {Op::ifne, "I", ""}, {Op::iflt, "I", ""}, {Op::ifge, "I", ""}, {Op::ifgt, "I", ""}, {Op::ifle, "I", ""},
    {Op::if_icmpeq, "II", ""}, {Op::if_icmpne, "II", ""}, {Op::if_icmplt, "II", ""}, {Op::if_icmpge, "II", ""},
    {Op::if_icmpgt, "II", ""}, {Op::if_icmple, "II", ""}, {Op::if_acmpeq, "LL", ""}, {Op::if_acmpne, "LL", ""},
    {Op::jsr, "", "_"}, {Op::tableswitch, "I", ""}, {Op::lookupswitch, "I", ""}, {Op::ireturn, "I", "", 'I'},
    {Op::lreturn, "J", "", 'J'}, {Op::freturn, "F", "", 'F'}, {Op::dreturn, "D", "", 'D'}, {Op::areturn, "L", "", 'L'},
    {Op::new_, "", "L"}, {Op::newarray, "I", "L"}, {Op::anewarray, "I", "L"}, {Op::arraylength, "L", "I"},
    {Op::athrow, "L", ""}, {Op::checkcast, "L", "L"}, {Op::instanceof, "L", "I"}, {Op::monitorenter, "L", ""},
    {Op::monitorexit, "L", ""}, {Op::multianewarray, "", "L"}, {Op::ifnull, "L", ""}, {Op::ifnonnull, "L", ""},
};
// clang-format on

constexpr auto kFacts = [] {
  std::array<OpFacts, distance(Op::nop, Op::jsr_w) + 1> facts;
  for (const Row& row : kRows) facts[distance(Op::nop, row.op)] = {row.pops, row.pushes, BasicType{row.type}};
  return facts;
}();

}  // namespace

const OpFacts& facts_of(Op op) { return kFacts[distance(Op::nop, op)]; }

}  // namespace cojvm::vm

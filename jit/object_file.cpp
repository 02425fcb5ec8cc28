#include "jit/object_file.hpp"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/Object/ELFObjectFile.h>

#include <cstring>
#include <map>

#include "base/check.hpp"

namespace cojvm::jit {
namespace {

using llvm::cantFail;
using llvm::object::SectionRef;
using llvm::object::SymbolRef;

/// A jump through the word that follows it.
constexpr std::array<std::uint8_t, 8> kJumpThroughNextWord{0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc};

/// The sections, followed by a jump and a word for each symbol that they lack.
class Layout {
 public:
  explicit Layout(const llvm::object::ObjectFile& object) {
    for (const bool is_text : {true, false}) {
      for (const llvm::object::ELFSectionRef section : object.sections()) {
        if (section.isText() == is_text && is_needed(section)) place(section);
      }
    }
    for (const SectionRef& section : object.sections()) {
      const llvm::object::section_iterator target = cantFail(section.getRelocatedSection());
      if (target == object.section_end() || !starts_.contains(*target)) continue;
      for (const llvm::object::ELFRelocationRef relocation : section.relocations()) apply(relocation, starts_[*target]);
    }
  }

  MachineCode take() { return std::move(code_); }

 private:
  static bool is_needed(const llvm::object::ELFSectionRef& section) {
    return (section.getFlags() & llvm::ELF::SHF_ALLOC) != 0 && section.getType() != llvm::ELF::SHT_X86_64_UNWIND;
  }

  std::size_t append(const void* data, std::size_t size, llvm::Align alignment) {
    const std::size_t start = llvm::alignTo(code_.bytes.size(), alignment);
    code_.bytes.resize(start + size);
    if (data != nullptr) std::memcpy(&code_.bytes[start], data, size);
    return start;
  }

  void place(const SectionRef& section) {
    const char* contents = section.isBSS() || section.getSize() == 0 ? nullptr : cantFail(section.getContents()).data();
    starts_[section] = append(contents, section.getSize(), section.getAlignment());
  }

  /// Where the jump to an outside symbol lies.
  std::size_t jump_to(llvm::StringRef name) {
    const auto [entry, is_new] = jumps_.try_emplace(name);
    if (!is_new) return entry->second;
    const std::optional<Link> link = Link::named(name);
    COJVM_CHECK(link.has_value(), "compiled code refers to {}", name.str());
    const llvm::Align word(sizeof(std::uint64_t));
    entry->second = append(kJumpThroughNextWord.data(), kJumpThroughNextWord.size(), word);
    code_.fixups.push_back({static_cast<std::uint32_t>(append(nullptr, word.value(), word)), *link});
    return entry->second;
  }

  std::size_t target_of(const llvm::object::ELFRelocationRef& relocation) {
    using namespace llvm::ELF;
    const SymbolRef symbol = *relocation.getSymbol();
    const std::uint64_t type = relocation.getType();
    const bool is_outside = (cantFail(symbol.getFlags()) & SymbolRef::SF_Undefined) != 0;
    if (!is_outside && (type == R_X86_64_PC32 || type == R_X86_64_PLT32))
      return starts_.at(*cantFail(symbol.getSection())) + cantFail(symbol.getValue());
    const bool reads_word = type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX;
    COJVM_CHECK(is_outside && (reads_word || type == R_X86_64_PLT32), "compiled code has a relocation of type {}",
                type);
    return jump_to(cantFail(symbol.getName())) + (reads_word ? kJumpThroughNextWord.size() : 0);
  }

  void apply(const llvm::object::ELFRelocationRef& relocation, std::size_t section_start) {
    const std::size_t place = section_start + relocation.getOffset();
    const auto distance = static_cast<std::int32_t>(target_of(relocation) + cantFail(relocation.getAddend()) - place);
    std::memcpy(&code_.bytes[place], &distance, sizeof distance);
  }

  MachineCode code_;
  std::map<SectionRef, std::size_t> starts_;
  std::map<llvm::StringRef, std::size_t> jumps_;
};

// An instruction that LLVM has moved or merged has no line, and is taken to belong with its neighbour.
std::vector<MachineCode::SiteMark> read_marks(const llvm::object::ObjectFile& object) {
  const auto is_line_table = [](const SectionRef& section) { return cantFail(section.getName()) == ".debug_line"; };
  if (llvm::none_of(object.sections(), is_line_table)) return {};
  const auto dwarf = llvm::DWARFContext::create(object);
  if (dwarf->getNumCompileUnits() == 0) return {};
  std::vector<MachineCode::SiteMark> marks;
  for (const llvm::DWARFDebugLine::Row& row : dwarf->getLineTableForUnit(dwarf->getUnitAtIndex(0))->Rows) {
    if (row.Line != 0 && !row.EndSequence)
      marks.push_back({static_cast<std::uint32_t>(row.Address.Address), row.Line - 1});
  }
  return marks;
}

}  // namespace

MachineCode read_object_file(llvm::MemoryBufferRef file) {
  const auto object = cantFail(llvm::object::ObjectFile::createObjectFile(file));
  MachineCode code = Layout(*object).take();
  code.marks = read_marks(*object);
  return code;
}

}  // namespace cojvm::jit

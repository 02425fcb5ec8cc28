#include "vm/runtime/classes/shared_links.hpp"

#include "vm/runtime/classes/link_records.hpp"

namespace cojvm::vm {
namespace {

/// Ends each list. No entry has this index, and no instruction this bci.
constexpr std::uint16_t kEnd = 0xFFFF;

bool is_method(Tag tag) { return tag == Tag::method || tag == Tag::interface_method; }

bool names_entry(Op op) {
  return within(op, Op::ldc, Op::ldc2_w) || within(op, Op::getstatic, Op::invokeinterface) || op == Op::new_ ||
         op == Op::anewarray || op == Op::checkcast || op == Op::instanceof || op == Op::multianewarray;
}

void put_site(MetadataWriter& out, const CallSite& site) {
  out.put_method(*site.method);
  out.put(site.is_virtual).put(site.appendix);
}

CallSite get_site(MetadataReader& in) { return {&in.get_method(), in.get<bool>(), in.get<Object*>()}; }

void put_entry(MetadataWriter& out, const Class& from, std::uint16_t index) {
  if (from.resolved[index] == nullptr) return;
  const Tag tag = from.pool().tag(index);
  // A call's class is always linked before the call.
  if (is_method(tag)) put_entry(out, from, from.pool().member(index).owner);
  out.put(index);
  if (tag == Tag::class_) {
    const Class* klass = peek_class(from, index);
    out.put_class(klass);
    out.put_class(klass->array_class);
  } else if (tag == Tag::field) {
    out.put_field(*resolved_as<Field>(from, index));
  } else if (is_method(tag)) {
    const ResolvedMethod& resolved = *resolved_as<ResolvedMethod>(from, index);
    put_site(out, resolved.site);
    out.put(resolved.is_adapter);
  } else {
    out.put(resolved_as<Value>(from, index)->bits);
  }
}

void merge_entry(MetadataReader& in, Class& from, std::uint16_t index) {
  const Tag tag = from.pool().tag(index);
  if (tag == Tag::class_) {
    Class* klass = in.get_class();
    if (Class* array = in.get_class()) klass->array_class = array;
    from.resolved[index] = klass;
  } else if (tag == Tag::field) {
    from.resolved[index] = &in.get_field();
  } else if (is_method(tag)) {
    keep_resolved(from, index, ResolvedMethod{get_site(in), in.get<bool>()});
  } else {
    keep_resolved(from, index, Value{in.get<std::uint64_t>()});
  }
}

}  // namespace

void put_links(MetadataWriter& out, const Method& method) {
  std::set<std::uint16_t> indexes;
  for (const ExceptionHandler& handler : method.code->handlers) indexes.insert(handler.catch_type);
  for (std::uint32_t bci = 0; bci < method.code->bytecode.size();) {
    const Instruction instruction = decode_instruction(method.code->bytecode, bci);
    if (names_entry(instruction.op)) indexes.insert(instruction.index);
    if (const auto site = instruction.op == Op::invokedynamic ? peek_call(method, instruction) : std::nullopt) {
      out.put<std::uint16_t>(bci);
      put_site(out, *site);
    }
    bci = instruction.next();
  }
  out.put(kEnd);
  for (const std::uint16_t index : indexes) put_entry(out, *method.owner, index);
  out.put(kEnd);
}

void merge_links(MetadataReader& in, Method& method) {
  const auto next = [&] { return in.get<std::uint16_t>(); };
  for (std::uint16_t bci = next(); bci != kEnd; bci = next()) keep_dynamic_site(method, bci, get_site(in));
  for (std::uint16_t index = next(); index != kEnd; index = next()) merge_entry(in, *method.owner, index);
}

}  // namespace cojvm::vm

#include "vm/runtime/classes/coherence.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace {

using Names = std::set<std::string, std::less<>>;

/// By name, since a class takes the handle before the field's class need be loaded. A mistake only costs time.
std::mutex noted_mutex;
std::map<std::string, Names, std::less<>> noted_fields_by_class;

bool is_noted(const Field& field) {
  const std::lock_guard lock(noted_mutex);
  const auto found = noted_fields_by_class.find(field.owner->file->name);
  return found != noted_fields_by_class.end() && found->second.contains(field.name);
}

std::string_view outermost_name(const Class& klass) { return klass.file->name.substr(0, klass.file->name.find('$')); }

}  // namespace

bool is_coherent(const Class& from, const Field& field) {
  if (!the_vm.is_distributed || field.has(flag::kFinal)) return false;
  const bool is_own = outermost_name(from) == outermost_name(*field.owner);
  return (from.lock_free.reads_without_order && is_own) || is_noted(field);
}

bool is_coherent_element_load(const Class& from, BasicType type) {
  return from.lock_free.reads_without_order && type == BasicType::reference;
}

bool is_coherent_element_store(const Class& from, BasicType type) {
  return is_coherent_element_load(from, type) ||
         (from.lock_free.updates_atomically && std::ranges::count(from.lock_free.updated_elements, type) != 0);
}

void note_fields(std::string_view class_name, std::span<const std::string_view> names) {
  const std::lock_guard lock(noted_mutex);
  noted_fields_by_class[std::string(class_name)].insert(names.begin(), names.end());
}

std::vector<std::uint16_t> noted_fields(const Class& klass) {
  std::vector<std::uint16_t> indexes;
  for (const Field& field : klass.fields) {
    if (is_noted(field)) indexes.push_back(field.index);
  }
  return indexes;
}

void note_fields(const Class& klass, std::span<const std::uint16_t> indexes) {
  const std::lock_guard lock(noted_mutex);
  for (const std::uint16_t index : indexes) {
    noted_fields_by_class[std::string(klass.file->name)].emplace(klass.fields.at(index).name);
  }
}

}  // namespace cojvm::vm

#include "vm/runtime/interned_strings.hpp"

#include "vm/runtime/classes/attachments.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/directory/directory.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::vm {
namespace {

Object* intern_text(JavaThread& thread, const std::string& text) {
  if (Object* known = directory().interned_strings.find(text)) return known;
  return directory().interned_strings.propose(text, the_vm.library->new_string(thread, text));
}

Object* intern_for_class(JavaThread& thread, Class* user, const std::string& text) {
  Object* string = intern_text(thread, text);
  attach_to_class(thread, *user, string);
  return string;
}

}  // namespace

Object* intern(JavaThread& thread, std::string_view utf8) {
  return ask_first_node<&intern_text>(thread, std::string(utf8));
}

Object* intern_constant(JavaThread& thread, Class& user, std::string_view utf8) {
  return ask_first_node<&intern_for_class>(thread, &user, std::string(utf8));
}

}  // namespace cojvm::vm

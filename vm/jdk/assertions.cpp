// Which classes have assertions enabled, by -ea and its kin.

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/strings.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kDirectives("java/lang/AssertionStatusDirectives");
const KnownField<bool> kDefault(kDirectives, "deflt", "Z");
const KnownField<Object*> kClasses(kDirectives, "classes", "[Ljava/lang/String;");
const KnownField<Object*> kClassEnabled(kDirectives, "classEnabled", "[Z");
const KnownField<Object*> kPackages(kDirectives, "packages", "[Ljava/lang/String;");
const KnownField<Object*> kPackageEnabled(kDirectives, "packageEnabled", "[Z");

bool rule_covers(std::string_view scope, std::string_view class_name) {
  if (!scope.ends_with("...")) return scope == class_name;
  scope.remove_suffix(3);
  if (scope.empty()) return class_name.find('.') == std::string_view::npos;
  return class_name.starts_with(scope) && class_name.substr(scope.size()).starts_with('.');
}

/// The most specific rule decides, and of equal ones the last.
bool assertions_enabled(Class& klass) {
  const std::string name = klass.java_name();
  bool enabled = klass.loader == nullptr && the_vm.options->system_assertions;
  std::size_t best = 0;
  for (const base::AssertionRule& rule : the_vm.options->assertions) {
    if (rule.scope.empty() ? klass.loader == nullptr : !rule_covers(rule.scope, name)) continue;
    const std::size_t specificity = rule.scope == name ? SIZE_MAX : rule.scope.size();
    if (specificity < best) continue;
    best = specificity;
    enabled = rule.enabled;
  }
  return enabled;
}

Object* assertion_directives(JavaThread& thread) {
  Object* directives = kDirectives.allocate(thread);
  for (const bool for_packages : {false, true}) {
    std::vector<base::AssertionRule> rules;
    for (const base::AssertionRule& rule : the_vm.options->assertions) {
      if (rule.scope.empty()) {
        kDefault(directives) = rule.enabled;
      } else if (rule.scope.ends_with("...") == for_packages) {
        rules.push_back({rule.scope.substr(0, rule.scope.size() - (for_packages ? 3 : 0)), rule.enabled});
      }
    }
    Object* enabled =
        new_array(thread, primitive_array_class(BasicType::boolean), static_cast<std::int32_t>(rules.size()));
    std::ranges::transform(rules, enabled->elements<bool>(), &base::AssertionRule::enabled);
    (for_packages ? kPackageEnabled : kClassEnabled)(directives) = enabled;
    (for_packages ? kPackages : kClasses)(directives) = kString.array_from(
        thread, rules, [&](const base::AssertionRule& rule) { return new_string(thread, rule.scope); });
  }
  return directives;
}

const Builtins kLoaderBuiltins("java/lang/ClassLoader", {{"retrieveDirectives()Ljava/lang/AssertionStatusDirectives;",
                                                          local<assertion_directives>}});
const Builtins kClassBuiltins("java/lang/Class",
                              {{"desiredAssertionStatus0(Ljava/lang/Class;)Z", local<assertions_enabled>}});

}  // namespace
}  // namespace cojvm::vm::jdk

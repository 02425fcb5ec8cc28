// Loading and linking, by the runtime over a class library of its own. All tests share one VM, so names must differ.

#include <gtest/gtest.h>

#include "tests/linking/tiny_library.hpp"
#include "vm/runtime/classes/registry.hpp"
#include "vm/runtime/directory/class_names.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/roots.hpp"

namespace cojvm::vm {
namespace {

class Linking : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    auto* options = new base::Options;
    options->max_heap_bytes = 64 << 20;
    auto* node = new dsm::Node(*options);
    auto* threads = new threads::Registry(*node);
    library = new TinyLibrary;
    the_vm = {.options = options,
              .node = node,
              .threads = threads,
              .heap = new heap::Heap(*options, *node, *threads),
              .library = library};
    attach_to_node();
    thread = new JavaThread;
    create_first_classes(*thread);
  }

  static Object* new_loader() {
    return keep_forever(new_instance(*thread, load_class(*thread, nullptr, spec::kClassLoader)));
  }
  static Class& define(const ClassWriter& writer, Object* loader) {
    return define_class(*thread, writer.bytes(), {.loader = loader});
  }

  /// Empty if it throws nothing.
  static std::optional<Exception> failure_of(const std::function<void()>& action) {
    guarded(action);
    return take_exception(*thread) == nullptr ? std::nullopt : std::optional(library->last_exception);
  }

  static inline TinyLibrary* library = nullptr;
  static inline JavaThread* thread = nullptr;
};

TEST_F(Linking, FindsInheritedMembers) {
  library->add(ClassWriter("Parent").field("size", "I").method("grow"));
  library->add(ClassWriter("Child", "Parent"));
  ClassWriter writer("User");
  const Instruction load{.op = Op::getfield, .index = writer.member_entry(Tag::field, "Child", "size", "I")};
  const Instruction call{.op = Op::invokevirtual, .index = writer.member_entry(Tag::method, "Child", "grow", "()V")};
  Method& user = define(writer.method("use"), new_loader()).methods[0];

  EXPECT_EQ(peek_field(user, load), nullptr);
  const Field& field = link_field(*thread, user, load);
  EXPECT_EQ(field.owner->name, "Parent");
  EXPECT_EQ(peek_field(user, load), &field);
  const CallSite site = link_call(*thread, user, call);
  EXPECT_EQ(site.method->qualified_name(), "Parent.grow()V");
  EXPECT_TRUE(site.is_virtual);
}

TEST_F(Linking, NamesWhatIsWrongWithAReference) {
  library->add(
      ClassWriter("Holder").field("secret", "I", flag::kPrivate).field("shared", "I", flag::kPublic | flag::kStatic));
  const auto failure_of_loading = [](std::string_view owner, std::string_view name) {
    ClassWriter writer("Reader");
    const Instruction load{.op = Op::getfield, .index = writer.member_entry(Tag::field, owner, name, "I")};
    Method& reader = define(writer.method("read"), new_loader()).methods[0];
    return failure_of([&] { link_field(*thread, reader, load); });
  };
  EXPECT_EQ(failure_of_loading("Nobody", "secret"), Exception::no_class_def_found_error);
  EXPECT_EQ(failure_of_loading("Holder", "nothing"), Exception::no_such_field_error);
  EXPECT_EQ(failure_of_loading("Holder", "secret"), Exception::illegal_access_error);
  EXPECT_EQ(failure_of_loading("Holder", "shared"), Exception::incompatible_class_change_error);
}

TEST_F(Linking, RefusesBadSupertypes) {
  library->add(ClassWriter("Sealed", spec::kObject, flag::kPublic | flag::kFinal));
  library->add(ClassWriter("Hen", "Egg"));
  library->add(ClassWriter("Egg", "Hen"));
  const auto failure_of_defining = [](const ClassWriter& writer) {
    return failure_of([&] { define(writer, new_loader()); });
  };
  EXPECT_EQ(failure_of_defining(ClassWriter("Heir", "Sealed")), Exception::incompatible_class_change_error);
  EXPECT_EQ(failure_of_defining(ClassWriter("Heir", spec::kCloneable)), Exception::incompatible_class_change_error);
  EXPECT_EQ(failure_of_defining(ClassWriter("Heir", "Hen")), Exception::class_circularity_error);
  EXPECT_EQ(failure_of_defining(ClassWriter("Heir").implement(spec::kCloneable)), std::nullopt);
}

TEST_F(Linking, AFailedReferenceKeepsFailing) {
  ClassWriter writer("Early");
  const std::uint16_t entry = writer.class_entry("Late");
  Object* loader = new_loader();
  Class& early = define(writer, loader);
  EXPECT_TRUE(failure_of([&] { link_class(*thread, early, entry); }));
  define(ClassWriter("Late"), loader);
  EXPECT_TRUE(failure_of([&] { link_class(*thread, early, entry); }));
}

TEST_F(Linking, ACallMakesTwoLoadersAgreeOnItsTypes) {
  library->add(ClassWriter("Token"));
  library->add(ClassWriter("Service").method("take", "(LToken;)V"));
  load_class(*thread, nullptr, "Token");
  ClassWriter writer("Client");
  const Instruction call{.op = Op::invokevirtual,
                         .index = writer.member_entry(Tag::method, "Service", "take", "(LToken;)V")};
  writer.method("run");

  Object* calls_first = new_loader();
  link_call(*thread, define(writer, calls_first).methods[0], call);
  EXPECT_EQ(failure_of([&] { define(ClassWriter("Token"), calls_first); }), Exception::linkage_error);

  Object* defines_first = new_loader();
  define(ClassWriter("Token"), defines_first);
  Method& client = define(writer, defines_first).methods[0];
  EXPECT_EQ(failure_of([&] { link_call(*thread, client, call); }), Exception::linkage_error);
}

TEST_F(Linking, AConstraintOutlivesTheLoaderThatMetIt) {
  Object* user = new_loader();
  Object* undecided = new_loader();
  Object* doomed = new_loader();
  Class& agreed = define(ClassWriter("Coin"), user);
  ConstrainedNames names;
  names.enter(user, agreed);
  ASSERT_TRUE(names.constrain(undecided, doomed, "Coin"));
  names.enter(doomed, agreed);
  ASSERT_TRUE(names.constrain(user, undecided, "Coin"));

  names.forget(Deaths({&doomed, 1}));
  EXPECT_EQ(names.enter(undecided, define(ClassWriter("Coin"), new_loader())), nullptr);
  EXPECT_EQ(names.enter(undecided, agreed), &agreed);
}

}  // namespace
}  // namespace cojvm::vm

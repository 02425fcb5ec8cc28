// Layout and member lookup, on the model alone.

#include "vm/model/layout.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/linking/class_writer.hpp"
#include "vm/model/member_lookup.hpp"

namespace cojvm::vm {
namespace {

constexpr std::uint16_t kInterface = flag::kPublic | flag::kInterface | flag::kAbstract;
constexpr std::uint16_t kAbstractMethod = flag::kPublic | flag::kAbstract;
constexpr std::uint16_t kPackagePrivate = 0;

class Layout : public testing::Test {
 protected:
  /// Its supertypes must have been laid out.
  Class& lay_out(const ClassWriter& writer, std::span<const InjectedField> injected = {}) {
    Blueprint blueprint{
        .name = writer.name(), .file = std::make_unique<ClassFile>(writer.bytes()), .injected_fields = injected};
    if (!blueprint.file->super_name.empty()) blueprint.super = &named(blueprint.file->super_name);
    for (const std::string_view name : blueprint.file->interface_names) blueprint.interfaces.push_back(&named(name));
    return keep(lay_out_class(std::move(blueprint)));
  }

  Class& array_of(Class& component) {
    return keep(lay_out_array_class({}, component, {object, cloneable, serializable}));
  }
  Class& keep(std::unique_ptr<Class> klass) { return *classes.emplace_back(std::move(klass)); }
  Class& named(std::string_view name) { return **std::ranges::find(classes, name, &Class::name); }
  Method& method(std::string_view owner, std::string_view name) { return *named(owner).declared_method(name, "()V"); }

  std::vector<std::unique_ptr<Class>> classes;
  Class& object = lay_out(ClassWriter(spec::kObject, ""));
  Class& cloneable = lay_out(ClassWriter(spec::kCloneable, spec::kObject, kInterface));
  Class& serializable = lay_out(ClassWriter(spec::kSerializable, spec::kObject, kInterface));
};

TEST_F(Layout, WideFieldsTakeWholeSlotsAfterTheInheritedOnes) {
  lay_out(ClassWriter("Base").field("share", "D").field("next", "LBase;"));
  const std::array injected{InjectedField{"vm.extra", "[I"}};
  Class& derived = lay_out(ClassWriter("Derived", "Base").field("count", "J"), injected);
  EXPECT_EQ(find_field(derived, "share", "D")->offset, 8U);
  EXPECT_EQ(find_field(derived, "count", "J")->offset, 24U);
  EXPECT_EQ(find_field(derived, "count", "I"), nullptr);
  EXPECT_EQ(derived.shape.instance_bytes, 40U);
  EXPECT_EQ(derived.shape.reference_offsets, (std::vector<std::uint32_t>{16, 32}));
  EXPECT_TRUE(derived.shape.split_offsets.empty() && !derived.shape.has_field_in_header);
}

TEST_F(Layout, NarrowFieldsFillTheHeaderAndThenShareSlots) {
  lay_out(ClassWriter("Base").field("next", "LBase;").field("a", "Z").field("b", "I").field("wide", "J"));
  Class& derived = lay_out(ClassWriter("Derived", "Base").field("c", "F").field("d", "C"));
  EXPECT_EQ(find_field(derived, "a", "Z")->offset, 4U);
  EXPECT_EQ(find_field(derived, "b", "I")->offset, 16U);
  EXPECT_EQ(find_field(derived, "c", "F")->offset, 20U);
  EXPECT_EQ(find_field(derived, "d", "C")->offset, 32U);
  EXPECT_EQ(derived.shape.instance_bytes, 40U);
  EXPECT_EQ(derived.shape.split_offsets, (std::vector<std::uint32_t>{0, 16, 32}));
  EXPECT_TRUE(derived.shape.has_field_in_header);
}

TEST_F(Layout, StaticReferencesComeFirstInTheMirror) {
  Class& klass =
      lay_out(ClassWriter("Statics").field("number", "I", flag::kStatic).field("object", "[I", flag::kStatic));
  place_statics(klass, 100);
  EXPECT_EQ(klass.shape.instance_bytes, heap::kHeaderBytes);
  EXPECT_EQ(klass.static_reference_count, 1U);
  EXPECT_EQ(klass.declared_field("object", "[I")->offset, 100U);
  EXPECT_EQ(klass.declared_field("number", "I")->offset, 108U);
}

TEST_F(Layout, TheCollectorSeesEveryReferenceOfAHead) {
  alignas(MirrorHead) std::array<char, sizeof(MirrorHead)> bytes{};
  auto& head = *reinterpret_cast<MirrorHead*>(bytes.data());
  const auto offset_of = [&](ReferenceSlot& slot) {
    return static_cast<std::uint32_t>(reinterpret_cast<char*>(&slot) - reinterpret_cast<char*>(&head));
  };
  Class& mirrors = lay_out(ClassWriter(spec::kClass).field("modifiers", "I"));
  EXPECT_EQ(mirrors.shape.reference_offsets,
            (std::vector{offset_of(head.init_lock), offset_of(head.link_failures), offset_of(head.attachments),
                         offset_of(head.protection_domain)}));
  EXPECT_EQ(mirrors.fields[0].offset, sizeof(MirrorHead));

  lay_out(ClassWriter(spec::kClassLoader));
  const Class& loaders = lay_out(ClassWriter("Loader", spec::kClassLoader));
  EXPECT_EQ(loaders.head, Head::loader);
  EXPECT_EQ(loaders.shape.reference_offsets, std::vector{heap::kHeaderBytes});
}

TEST_F(Layout, OnlyItsOwnPackageOverridesAPackagePrivateMethod) {
  lay_out(ClassWriter("p/Base").method("run", "()V", kPackagePrivate));
  Class& stranger = lay_out(ClassWriter("q/Stranger", "p/Base").method("run"));
  Class& neighbour = lay_out(ClassWriter("p/Neighbour", "q/Stranger").method("run"));
  EXPECT_EQ(find_selected_method(stranger, method("p/Base", "run")), &method("p/Base", "run"));
  EXPECT_EQ(find_selected_method(neighbour, method("p/Base", "run")), &method("p/Neighbour", "run"));
  EXPECT_EQ(find_selected_method(neighbour, method("q/Stranger", "run")), &method("p/Neighbour", "run"));
}

TEST_F(Layout, AFinalMethodCannotBeOverridden) {
  lay_out(ClassWriter("Base").method("run", "()V", flag::kPublic | flag::kFinal));
  EXPECT_THROW(lay_out(ClassWriter("Derived", "Base").method("run")), OverridesFinal);
}

TEST_F(Layout, TheMostSpecificDefaultMethodIsSelected) {
  lay_out(ClassWriter("Top", spec::kObject, kInterface).method("run", "()V", kAbstractMethod));
  lay_out(ClassWriter("Left", spec::kObject, kInterface).implement("Top").method("run"));
  lay_out(ClassWriter("Right", spec::kObject, kInterface).implement("Top").method("run"));
  lay_out(ClassWriter("Below", spec::kObject, kInterface).implement("Left").method("run"));
  Method& resolved = method("Top", "run");
  EXPECT_EQ(find_selected_method(lay_out(ClassWriter("Plain").implement("Top")), resolved), nullptr);
  EXPECT_EQ(find_selected_method(lay_out(ClassWriter("Torn").implement("Left").implement("Right")), resolved), nullptr);
  EXPECT_EQ(find_selected_method(lay_out(ClassWriter("Deep").implement("Left").implement("Below")), resolved),
            &method("Below", "run"));
  Class& own = lay_out(ClassWriter("Own", "Torn").method("run"));
  EXPECT_EQ(find_selected_method(own, resolved), &method("Own", "run"));
}

TEST_F(Layout, SubtypesAreRightOnBothSidesOfTheDisplaysEnd) {
  std::vector<Class*> chain{&object};
  while (chain.size() < kDisplaySize + 3) {
    chain.push_back(&lay_out(ClassWriter("Level" + std::to_string(chain.size()), chain.back()->name)));
  }
  for (std::size_t sub = 0; sub < chain.size(); ++sub) {
    for (std::size_t super = 0; super < chain.size(); ++super) {
      EXPECT_EQ(chain[sub]->is_subtype_of(*chain[super]), sub >= super) << sub << " below " << super;
    }
  }
}

TEST_F(Layout, OnlyArraysOfReferencesAreCovariant) {
  Class& objects = array_of(object);
  Class& ints = array_of(keep(lay_out_primitive_class({}, BasicType::int_)));
  EXPECT_TRUE(array_of(cloneable).is_subtype_of(objects));
  EXPECT_FALSE(objects.is_subtype_of(array_of(serializable)));
  EXPECT_FALSE(ints.is_subtype_of(objects));
  EXPECT_TRUE(array_of(ints).is_subtype_of(objects));
  EXPECT_TRUE(ints.is_cloneable);
  EXPECT_EQ(ints.shape.content, heap::Content::bytes4);
}

}  // namespace
}  // namespace cojvm::vm

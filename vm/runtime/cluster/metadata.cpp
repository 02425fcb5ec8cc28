#include "vm/runtime/cluster/metadata.hpp"

#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/library.hpp"

namespace cojvm::vm {

void MetadataWriter::put_class(const Class* klass) {
  wire::Codec<Class*>::put(*this, klass);
  if (klass != nullptr) classes_.insert(klass);
}

void MetadataWriter::put_method(const Method& method) {
  wire::Codec<Method*>::put(*this, &method);
  classes_.insert(method.owner);
  // Each node makes its own primitives, one for each descriptor, from the declared method.
  const bool is_primitive = &method != &method.owner->methods[method.index];
  put_text(is_primitive ? method.descriptor : "");
}

void MetadataWriter::put_field(const Field& field) {
  put_class(field.owner);
  put(field.index);
}

base::Bytes MetadataWriter::finish() const {
  std::vector<MetadataReader::Listing> listings;
  listings.reserve(classes_.size());
  for (const Class* klass : classes_)
    listings.push_back({klass->id, klass->is_permanent, klass->verified, klass->initialized});
  return base::WireWriter().put_all<MetadataReader::Listing>(listings).append(view().data(), view().size()).take();
}

MetadataReader::MetadataReader(base::ByteView message) : WireReader(message), listings_(get_all<Listing>()) {
  for (const Listing& listing : listings_) {
    if (!listing.is_permanent) pins_.emplace_back(listing.id);
  }
}

void MetadataReader::meet_classes() {
  for (const Listing& listing : listings_) {
    Class& klass = received_class(listing.id);
    if (listing.is_verified) klass.verified = true;
    if (listing.is_initialized) klass.initialized = true;
  }
}

Class* MetadataReader::get_class() { return wire::Codec<Class*>::get(*this); }

Method& MetadataReader::get_method() {
  Method& declared = *wire::Codec<Method*>::get(*this);
  const std::string_view descriptor = get_text();
  Method* method = descriptor.empty() ? &declared : the_vm.library->primitive_for(declared, descriptor);
  COJVM_CHECK(method != nullptr, "a message takes {} for a primitive", declared.qualified_name());
  return *method;
}

Field& MetadataReader::get_field() {
  Class& owner = received_class(get<ClassId>());
  return owner.fields.at(get<std::uint16_t>());
}

}  // namespace cojvm::vm

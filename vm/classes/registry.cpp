#include "vm/classes/registry.hpp"

#include <mutex>
#include <unordered_map>

#include "base/counters.hpp"
#include "vm/classes/linker.hpp"
#include "vm/classes/loader_constraints.hpp"
#include "vm/cluster/calls.hpp"
#include "vm/jdk/known.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/mirrors.hpp"

namespace cojvm::vm {
namespace {

base::Counter classes_loaded("classes_loaded");

std::mutex names_mutex;
std::unordered_map<Object*, std::unordered_map<std::string_view, Class*>> names_by_loader;
std::mutex constraints_mutex;  ///< Taken before names_mutex.
LoaderConstraints constraints;
std::array<std::atomic<Class*>, kPrimitiveLetters.size()> primitive_classes;
std::atomic<std::uint32_t> last_class_id{0};
/// The size of java.lang.Class's own fields; zero until that class is laid out.
std::atomic<std::uint32_t> mirror_field_bytes{0};

/// The fixed part of what a node needs to rebuild a class.
struct ClassRecord {
  ClassOrigin origin;
  Object* mirror;
  std::uint32_t mirror_field_bytes;
  ClassId component;
  BasicType type;
};

ClassId next_class_id() {
  const std::uint32_t id = ++last_class_id;
  if (id >= kMaxClassIds) base::unsupported(fmt::format("more than {} classes", kMaxClassIds));
  return ClassId{id};
}

/// Two threads may have fetched the same class; the first to finish wins.
Class& enter_in_table(std::unique_ptr<Class> klass) {
  Class* earlier = nullptr;
  if (!std::atomic_ref(class_table[raw(klass->id)].pointer).compare_exchange_strong(earlier, klass.get()))
    return *earlier;
  classes_loaded.add();
  return *klass.release();
}

void give_mirror(JavaThread& thread, Class& klass) {
  place_statics(klass, mirror_field_bytes);
  jdk::create_mirror(thread, klass);
}

Class& publish(JavaThread& thread, std::unique_ptr<Class> made) {
  Class& klass = enter_in_table(std::move(made));
  if (mirror_field_bytes != 0) give_mirror(thread, klass);
  return klass;
}

Class& create_here(JavaThread& thread, std::string_view name, std::unique_ptr<const ClassFile> file,
                   const ClassOrigin& origin, const std::vector<ClassId>& interfaces) try {
  const ClassId id = next_class_id();
  std::string unique_name = origin.is_hidden ? fmt::format("{}+0x{:016x}", name, raw(id)) : std::string(name);
  return publish(thread, lay_out_class(id, std::move(unique_name), std::move(file), origin, interfaces));
} catch (const OverridesFinal& error) {
  throw_new(thread, "java/lang/IncompatibleClassChangeError", error.what());
}

Class* create_from_bytes(JavaThread& thread, std::string_view name, base::Bytes bytes, ClassOrigin origin,
                         const std::vector<ClassId>& interfaces) {
  return &create_here(thread, name, std::make_unique<ClassFile>(std::move(bytes)), origin, interfaces);
}

Class* create_array_class(JavaThread& thread, Class* component) {
  Class* earlier = component->array_class;
  if (earlier != nullptr) return earlier;
  Class& made = publish(thread, lay_out_array_class(next_class_id(), *component));
  return component->array_class.compare_exchange_strong(earlier, &made) ? &made : earlier;
}

Class* primitive_class_at(JavaThread& /*thread*/, std::size_t index) { return primitive_classes.at(index); }

base::Bytes describe_class(JavaThread& /*thread*/, ClassId id) {
  const Class* klass = class_table.at(raw(id)).load();
  COJVM_CHECK(klass != nullptr, "a node asked for the unknown class {}", raw(id));
  const auto id_of = [](const Class* other) { return other == nullptr ? ClassId{} : other->id; };
  const Class* host = klass->nest_host;
  const ClassOrigin origin{klass->loader, id_of(klass->super), id_of(host == klass ? nullptr : host), klass->is_hidden,
                           klass->is_jdk};
  base::WireWriter out;
  out.put(ClassRecord{origin, klass->mirror, mirror_field_bytes, id_of(klass->component), klass->type});
  if (klass->file) {
    std::vector<ClassId> interfaces(klass->interfaces.size());
    std::ranges::transform(klass->interfaces, interfaces.begin(), id_of);
    out.put_text(klass->name).put_all<ClassId>(interfaces).put_all<std::uint8_t>(klass->file->bytes);
  }
  return out.take();
}

std::unique_ptr<Class> rebuild(ClassId id, const ClassRecord& record, base::WireReader& in) {
  if (record.type != BasicType::reference) return lay_out_primitive_class(id, record.type);
  if (record.component != ClassId{}) return lay_out_array_class(id, received_class(record.component));
  std::string name(in.get_text());
  const auto interfaces = in.get_all<ClassId>();
  return lay_out_class(id, std::move(name), std::make_unique<ClassFile>(in.get_all<std::uint8_t>()), record.origin,
                       interfaces);
}

Class* look_up_name(JavaThread& /*thread*/, Object* loader, std::string_view name) {
  return find_cached_class(loader, name);
}

Class* enter_name(Object* loader, Class* klass) {
  const std::lock_guard lock(names_mutex);
  return names_by_loader[loader].try_emplace(klass->name, klass).first->second;
}

/// The class that the loaders have loaded under this name, if any.
Class* shared_class(std::span<Object* const> loaders, std::string_view name) {
  for (Object* loader : loaders) {
    if (Class* loaded = find_cached_class(loader, name)) return loaded;
  }
  return nullptr;
}

Class* enter_constrained_name(JavaThread& thread, Object* loader, Class* klass) {
  {
    const std::lock_guard lock(constraints_mutex);
    const Class* required = shared_class(constraints.group_of(loader, klass->name), klass->name);
    if (required == nullptr || required == klass || find_cached_class(loader, klass->name) != nullptr)
      return enter_name(loader, klass);
  }
  throw_new(thread, "java/lang/LinkageError",
            "loader constraint violation: loader {} wants to load class {}. A different class with the same name was "
            "previously loaded",
            jdk::describe_loader(loader), klass->java_name());
}

bool add_constraint(JavaThread& /*thread*/, Object* first, Object* second, std::string_view name) {
  const std::lock_guard lock(constraints_mutex);
  const Class* seen_by_first = shared_class(constraints.group_of(first, name), name);
  const Class* seen_by_second = shared_class(constraints.group_of(second, name), name);
  if (seen_by_first != nullptr && seen_by_second != nullptr) return seen_by_first == seen_by_second;
  constraints.join(first, second, name);
  return true;
}

}  // namespace

void constrain_loaders(JavaThread& thread, Object* user, const Member& member) {
  Object* owner = member.owner->loader;
  for (std::string_view rest = member.descriptor; user != owner && rest.find('L') != std::string_view::npos;) {
    rest.remove_prefix(rest.find('L') + 1);
    const std::string_view name = rest.substr(0, rest.find(';'));
    rest.remove_prefix(name.size());
    // Only the JDK defines classes in java.*.
    if (name.starts_with("java/") || ask_first_node<&add_constraint>(thread, user, owner, name)) continue;
    throw_new(thread, "java/lang/LinkageError",
              "loader constraint violation: for {}.{}, loaders {} and {} have different Class objects for the type {}",
              member.owner->java_name(), member.name, jdk::describe_loader(user), jdk::describe_loader(owner),
              dotted(name));
  }
}

Class& fetch_class(ClassId id) {
  COJVM_CHECK(!the_vm.is_first_node && id != ClassId{}, "an object has the unknown class {}", raw(id));
  const base::Bytes description = ask_first_node<&describe_class>(*JavaThread::current(), id);
  base::WireReader in(description);
  const auto record = in.get<ClassRecord>();
  std::unique_ptr<Class> klass = rebuild(id, record, in);
  place_statics(*klass, record.mirror_field_bytes);
  klass->mirror = record.mirror;
  return enter_in_table(std::move(klass));
}

Class& create_class(JavaThread& thread, std::string_view name, std::unique_ptr<const ClassFile> file,
                    const ClassOrigin& origin, const std::vector<ClassId>& interfaces) {
  if (the_vm.is_first_node) return create_here(thread, name, std::move(file), origin, interfaces);
  return *on_first_node<&create_from_bytes>(thread, name, file->bytes, origin, interfaces);
}

Class& array_class_of(JavaThread& thread, Class& component) {
  if (Class* known = component.array_class.load(std::memory_order_acquire)) return *known;
  return *(component.array_class = ask_first_node<&create_array_class>(thread, &component));
}

Class& primitive_class(BasicType type) {
  const std::size_t index = kPrimitiveLetters.find(static_cast<char>(type));
  if (Class* known = primitive_classes[index].load(std::memory_order_acquire)) return *known;
  return *(primitive_classes[index] = ask_first_node<&primitive_class_at>(*JavaThread::current(), index));
}

Class& primitive_array_class(BasicType element) {
  return array_class_of(*JavaThread::current(), primitive_class(element));
}

Class* find_cached_class(Object* loader, std::string_view name) {
  const std::lock_guard lock(names_mutex);
  const auto names = names_by_loader.find(loader);
  if (names == names_by_loader.end()) return nullptr;
  const auto found = names->second.find(name);
  return found == names->second.end() ? nullptr : found->second;
}

Class* find_loaded_class(JavaThread& thread, Object* loader, std::string_view name) {
  Class* found = find_cached_class(loader, name);
  if (found != nullptr || the_vm.is_first_node) return found;
  found = ask_first_node<&look_up_name>(thread, loader, name);
  return found == nullptr ? nullptr : enter_name(loader, found);
}

Class& record_loaded_class(JavaThread& thread, Object* loader, Class& klass) {
  // The boot loader defines on the first node only, so for it the other nodes are just caching an answer.
  Class* recorded = loader == nullptr ? &klass : on_first_node<&enter_constrained_name>(thread, loader, &klass);
  return *enter_name(loader, recorded);
}

void create_first_classes(JavaThread& thread) {
  mirror_field_bytes = jdk::kClass->shape.instance_bytes;
  for_each_class([&](Class& klass) { give_mirror(thread, klass); });
  for (std::size_t index = 0; index < kPrimitiveLetters.size(); ++index) {
    primitive_classes[index] =
        &publish(thread, lay_out_primitive_class(next_class_id(), BasicType{kPrimitiveLetters[index]}));
  }
}

void for_each_class(const std::function<void(Class&)>& visit) {
  const std::uint32_t last = last_class_id;
  for (std::uint32_t id = 1; id <= last; ++id) {
    if (Class* klass = class_table[id].load()) visit(*klass);
  }
}

void visit_class_roots(const std::function<void(Object*)>& visit) {
  for_each_class([&](const Class& klass) { visit(klass.mirror); });
  const std::lock_guard lock(names_mutex);
  for (const auto& [loader, names] : names_by_loader) visit(loader);
}

}  // namespace cojvm::vm

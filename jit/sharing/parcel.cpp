#include "jit/sharing/parcel.hpp"

#include <unordered_map>

#include "vm/interpreter/profile.hpp"

namespace cojvm::jit {
namespace {

using Kind = Link::Kind;
using Count = std::uint32_t;

constexpr Count kNoSite = ~Count{0};

/// All nodes run one build, so the VM's functions and variables lie equally far from this one.
std::uintptr_t anchor() { return reinterpret_cast<std::uintptr_t>(&anchor); }

class Packer {
 public:
  explicit Packer(const Code& code) : code_(code) {
    number(code.sites);
    number(code.safepoints);
    number(code.exits);
  }

  base::Bytes pack(unsigned version, const FailedAssumptions& failed) {
    out_.put_all<vm::Object*>(code_.constants).put(version).put(code_.effort).put(code_.counts_heat);
    out_.put(code_.until_hot).put(code_.translated_bytes);
    put_each(code_.methods, [&](const vm::Method* method) { put_knowledge(*method, failed); });
    put_each(code_.safepoints, [&](const vm::Safepoint& one) { out_.put_all<std::uint32_t>(one.live_slots); });
    put_each(code_.sites, [&](const vm::CodeSite& site) { put_site(site); });
    put_each(code_.exits, [&](const ExitPoint& exit) { put_exit(exit); });
    const MachineCode& machine_code = code_.machine_code;
    out_.put_all<std::byte>(machine_code.bytes).put_all<MachineCode::SiteMark>(machine_code.marks);
    put_each(machine_code.fixups, [&](const MachineCode::Fixup& fixup) {
      out_.put(fixup.offset);
      put_link(fixup.link);
    });
    return out_.finish();
  }

 private:
  template <typename Item>
  void number(const std::deque<Item>& items) {
    for (Count index = 0; index < items.size(); ++index) numbers_[&items[index]] = index;
  }

  template <typename Items, typename Put>
  void put_each(const Items& items, Put put) {
    out_.put<Count>(items.size());
    for (const auto& item : items) put(item);
  }

  void put_number(const void* item) { out_.put(item != nullptr ? numbers_.at(item) : kNoSite); }

  void put_knowledge(const vm::Method& method, const FailedAssumptions& failed) {
    out_.put_method(method);
    vm::put_profile(out_, method);
    put_each(failed.of(method), [&](const auto& failure) { out_.put(failure.first).put(failure.second); });
  }

  void put_site(const vm::CodeSite& site) {
    out_.put_method(*site.method);
    out_.put(site.bci);
    put_number(site.inlined_at);
    put_number(site.safepoint);
    out_.put(site.can_yield);
  }

  void put_exit(const ExitPoint& exit) {
    out_.put(exit.reason);
    put_each(exit.frames, [&](const ExitPoint::Frame& frame) {
      out_.put_method(*frame.method);
      out_.put(frame.bci).put(frame.stack_depth);
    });
    put_each(exit.slots, [&](const ExitPoint::Slot& slot) { out_.put(slot.source).put(slot.bits); });
  }

  void put_link(const Link& link) {
    out_.put(link.kind);
    switch (link.kind) {
      case Kind::native:
        out_.put(reinterpret_cast<std::uintptr_t>(link.subject) - anchor());
        return;
      case Kind::math_function: {
        const auto all = functions_by_name();
        out_.put<Count>(std::ranges::find(all, link.subject, [](const auto& one) { return one.second; }) - all.begin());
        return;
      }
      case Kind::klass:
      case Kind::cache_of_class:
        return out_.put_class(static_cast<const vm::Class*>(link.subject));
      case Kind::method:
      case Kind::cache_of_method:
        return out_.put_method(*static_cast<const vm::Method*>(link.subject));
      case Kind::site:
      case Kind::exit:
        return put_number(link.subject);
      case Kind::code:
      case Kind::lock_words:
      case Kind::token_blocks:
      case Kind::own_slice:
        return;
    }
  }

  const Code& code_;
  vm::MetadataWriter out_;
  std::unordered_map<const void*, Count> numbers_;
};

class Unpacker {
 public:
  Unpacker(base::ByteView parcel, Code& code) : code_(code), in_(parcel) {}

  unsigned unpack(vm::JavaThread& thread, FailedAssumptions& failed) {
    // They must be roots before the first safepoint.
    code_.constants = in_.get_all<vm::Object*>();
    in_.meet_classes();
    const auto version = in_.get<unsigned>();
    code_.effort = in_.get<Effort>();
    code_.counts_heat = in_.get<bool>();
    code_.until_hot = in_.get<std::int32_t>();
    code_.translated_bytes = in_.get<std::size_t>();
    get_each([&] { get_knowledge(thread, failed); });
    get_each([&] { code_.safepoints.emplace_back(in_.get_all<std::uint32_t>(), code_.constants); });
    code_.sites.resize(in_.get<Count>());
    for (vm::CodeSite& site : code_.sites)
      site = {&in_.get_method(), in_.get<std::uint32_t>(), get_item(code_.sites), get_item(code_.safepoints),
              in_.get<bool>()};
    get_each([&] { get_exit(); });
    MachineCode& machine_code = code_.machine_code;
    machine_code.bytes = in_.get_all<std::byte>();
    machine_code.marks = in_.get_all<MachineCode::SiteMark>();
    get_each([&] { machine_code.fixups.push_back({in_.get<std::uint32_t>(), get_link()}); });
    return version;
  }

 private:
  template <typename Get>
  void get_each(Get get) {
    for (auto left = in_.get<Count>(); left > 0; --left) get();
  }

  template <typename Item>
  const Item* get_item(const std::deque<Item>& items) {
    const auto index = in_.get<Count>();
    return index != kNoSite ? &items.at(index) : nullptr;
  }

  void get_knowledge(vm::JavaThread& thread, FailedAssumptions& failed) {
    vm::Method& method = in_.get_method();
    code_.methods.insert(&method);
    vm::merge_profile(thread, in_, method);
    get_each([&] {
      const auto bci = in_.get<std::uint32_t>();
      failed.add(method, bci, in_.get<ExitReason>());
    });
  }

  void get_exit() {
    ExitPoint& exit = code_.exits.emplace_back(&code_, in_.get<ExitReason>());
    get_each([&] { exit.frames.push_back({&in_.get_method(), in_.get<std::uint32_t>(), in_.get<std::uint32_t>()}); });
    get_each([&] { exit.slots.push_back({in_.get<ExitPoint::Source>(), in_.get<std::uint64_t>()}); });
  }

  Link get_link() {
    const auto kind = in_.get<Kind>();
    return {kind, get_subject(kind)};
  }

  const void* get_subject(Kind kind) {
    switch (kind) {
      case Kind::native:
        return reinterpret_cast<const void*>(anchor() + in_.get<std::uintptr_t>());
      case Kind::math_function:
        return functions_by_name()[in_.get<Count>()].second;
      case Kind::klass:
      case Kind::cache_of_class:
        return in_.get_class();
      case Kind::method:
      case Kind::cache_of_method:
        return &in_.get_method();
      case Kind::site:
        return get_item(code_.sites);
      case Kind::exit:
        return get_item(code_.exits);
      case Kind::code:
        return &code_;
      default:
        return nullptr;
    }
  }

  Code& code_;
  vm::MetadataReader in_;
};

}  // namespace

base::Bytes pack(const Code& code, unsigned version, const FailedAssumptions& failed) {
  return Packer(code).pack(version, failed);
}

unsigned unpack(vm::JavaThread& thread, base::ByteView parcel, Code& code, FailedAssumptions& failed) {
  return Unpacker(parcel, code).unpack(thread, failed);
}

}  // namespace cojvm::jit

#pragma once

// Calls between nodes. A thread that calls another node gets a carrier there, which serves all its calls as a proxy.
// The request and the reply each carry a release and an acquire, and a Java exception travels back like a result. A
// proxy runs no Java code: it calls back to its principal, the carrier that does, which is waiting anyway. So class
// initialisation, monitors and stack traces see one thread.

#include <tuple>

#include "vm/runtime/cluster/mailbox.hpp"
#include "vm/runtime/cluster/received.hpp"
#include "vm/runtime/exceptions.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm {
namespace wire {

template <typename T>
struct Codec {
  static void put(base::WireWriter& out, const T& value) { out.put(value); }
  static T get(base::WireReader& in) { return in.get<T>(); }
};

template <>
struct Codec<std::string_view> {
  static void put(base::WireWriter& out, std::string_view text) { out.put_text(text); }
  static std::string_view get(base::WireReader& in) { return in.get_text(); }
};

template <>
struct Codec<std::string> : Codec<std::string_view> {
  static std::string get(base::WireReader& in) { return std::string(in.get_text()); }
};

template <typename T>
struct Codec<std::vector<T>> {
  static void put(base::WireWriter& out, const std::vector<T>& values) { out.put_all(std::span<const T>(values)); }
  static std::vector<T> get(base::WireReader& in) { return in.get_all<T>(); }
};

template <>
struct Codec<Class*> {
  static void put(base::WireWriter& out, const Class* klass) { out.put(klass == nullptr ? ClassId{} : klass->id); }
  static Class* get(base::WireReader& in) {
    const auto id = in.get<ClassId>();
    return id == ClassId{} ? nullptr : &received_class(id);
  }
};

template <>
struct Codec<Method*> {
  static void put(base::WireWriter& out, const Method* method) { out.put(method->owner->id).put(method->index); }
  static Method* get(base::WireReader& in) {
    Class& owner = received_class(in.get<ClassId>());
    const auto index = in.get<std::uint16_t>();
    COJVM_CHECK(index < owner.methods.size(), "a message names method {} of {}, which has fewer", index, owner.name);
    return &owner.methods[index];
  }
};

/// Keeps `value` where the collector's stack scan sees it, up to this point.
template <typename T>
void keep_alive(const T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

template <auto Function>
struct Stub;

template <typename Result, typename... Parameters, Result (*Function)(JavaThread&, Parameters...)>
struct Stub<Function> {
  static void serve(JavaThread& thread, base::WireReader& in, Letter& reply) {
    std::tuple<std::decay_t<Parameters>...> arguments{Codec<std::decay_t<Parameters>>::get(in)...};
    const auto run = [&](auto&... unpacked) { return Function(thread, std::move(unpacked)...); };
    if constexpr (std::is_void_v<Result>) {
      std::apply(run, arguments);
    } else if constexpr (std::is_same_v<Result, Object*>) {
      reply.object = std::apply(run, arguments);
    } else {
      const Result result = std::apply(run, arguments);
      // A class must not be unloaded while its id is on the way.
      if constexpr (std::is_same_v<Result, Class*>) reply.object = result == nullptr ? nullptr : result->mirror;
      base::WireWriter out;
      Codec<Result>::put(out, result);
      reply.bytes = out.take();
    }
  }

  static inline const ServiceId kId = register_service(&serve);

  static Result call(JavaThread& thread, Address to, const Parameters&... arguments) {
    base::WireWriter out;
    (Codec<std::decay_t<Parameters>>::put(out, arguments), ...);
    const Letter reply = call_service(thread, to, kId, out.view());
    (keep_alive(arguments), ...);
    if constexpr (std::is_same_v<Result, Object*>) {
      return reply.object;
    } else if constexpr (!std::is_void_v<Result>) {
      base::WireReader in(reply.bytes);
      return Codec<Result>::get(in);
    }
  }
};

}  // namespace wire

/// Runs `Function(thread, arguments...)` on a node. A reference may be returned only as a plain Object*, and one inside
/// a container argument must be reachable otherwise.
template <auto Function, typename... Arguments>
auto on_node(JavaThread& thread, NodeId node, Arguments&&... arguments) {
  if (node == the_vm.node->self()) return Function(thread, std::forward<Arguments>(arguments)...);
  return wire::Stub<Function>::call(thread, Address{node}, std::forward<Arguments>(arguments)...);
}

template <auto Function, typename... Arguments>
auto on_first_node(JavaThread& thread, Arguments&&... arguments) {
  return on_node<Function>(thread, kFirstNode, std::forward<Arguments>(arguments)...);
}

/// The same for a function that reads nothing of what the caller wrote to the heap, which saves a release.
template <auto Function, typename... Arguments>
auto ask_node(JavaThread& thread, NodeId node, Arguments&&... arguments) {
  if (node == the_vm.node->self()) return Function(thread, std::forward<Arguments>(arguments)...);
  return wire::Stub<Function>::call(thread, Address{node, Synchronizes::on_reply},
                                    std::forward<Arguments>(arguments)...);
}

template <auto Function, typename... Arguments>
auto ask_first_node(JavaThread& thread, Arguments&&... arguments) {
  return ask_node<Function>(thread, kFirstNode, std::forward<Arguments>(arguments)...);
}

/// The same for a function that has nothing to do with the heap, so that neither message synchronizes.
template <auto Function, typename... Arguments>
auto consult_node(JavaThread& thread, NodeId node, Arguments&&... arguments) {
  if (node == the_vm.node->self()) return Function(thread, std::forward<Arguments>(arguments)...);
  return wire::Stub<Function>::call(thread, Address{node, Synchronizes::never}, std::forward<Arguments>(arguments)...);
}

/// Adds up what the function gives on each node. It must not touch the heap, since the calls do not synchronize.
template <auto Function>
auto sum_over_nodes(JavaThread& thread) {
  auto sum = Function(thread);
  for (unsigned node = 0; node < the_vm.node->node_count(); ++node) {
    if (static_cast<NodeId>(node) != the_vm.node->self())
      sum += consult_node<Function>(thread, static_cast<NodeId>(node));
  }
  return sum;
}

/// Runs the function on each node in turn.
template <auto Function, typename... Arguments>
void on_all_nodes(JavaThread& thread, const Arguments&... arguments) {
  for (unsigned node = 0; node < the_vm.node->node_count(); ++node)
    on_node<Function>(thread, static_cast<NodeId>(node), arguments...);
}

/// Runs the function on this carrier or, if it is a proxy, on its principal.
template <auto Function, typename... Arguments>
auto on_principal(JavaThread& thread, Arguments&&... arguments) {
  if (!thread.is_proxy()) return Function(thread, std::forward<Arguments>(arguments)...);
  return wire::Stub<Function>::call(thread, Address{thread.itinerary.whereabouts},
                                    std::forward<Arguments>(arguments)...);
}

/// Runs an Entry elsewhere, with a method and its arguments. Exceptions are thrown as Thrown.
template <Entry Run>
struct RemoteEntry {
  static Value call(JavaThread& thread, Address to, Method& method, const Value* arguments) {
    std::vector<Value> values(arguments, arguments + method.argument_slots);
    return method.result_type == BasicType::reference
               ? Value::of(wire::Stub<&serve<Object*>>::call(thread, to, &method, values))
               : Value{wire::Stub<&serve<std::uint64_t>>::call(thread, to, &method, values)};
  }

 private:
  template <typename Result>
  static Result serve(JavaThread& thread, Method* method, const std::vector<Value>& arguments) {
    COJVM_CHECK(arguments.size() == method->argument_slots, "a call of {} has {} slots", method->name,
                arguments.size());
    const Value result = Run(thread, *method, arguments.data());
    throw_if_pending(thread);
    return result.as<Result>();
  }
};

}  // namespace cojvm::vm

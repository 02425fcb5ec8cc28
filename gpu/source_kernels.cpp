#include "gpu/source_kernels.hpp"

#include <map>

#include "gpu/device/transfer.hpp"
#include "gpu/shares.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/objects.hpp"

namespace cojvm::gpu {
namespace {

using vm::JavaThread;
using vm::Object;

constexpr auto kIllegalArgument = vm::Exception::illegal_argument;
constexpr auto kIllegalState = vm::Exception::illegal_state;
constexpr auto kUnsupported = vm::Exception::unsupported_operation;

/// As in Cuda.java, whose other kinds are a scalar's bytes.
enum ArrayKind : std::int8_t { kReadOnlyArray = -1, kArray = -2 };

struct Parameter {
  std::uint64_t bits;
  std::int8_t kind;
  base::Filler<7> filler;
};

/// Gives the action's result, and turns what it throws into Java's exceptions.
template <typename Action>
auto with_java_exceptions(JavaThread& thread, Action action) {
  std::pair<vm::Exception, std::string> problem;
  try {
    return action();
  } catch (const BadSource& error) {
    problem = {kIllegalArgument, error.log};
  } catch (const NoDevice& error) {
    problem = {kUnsupported, error.reason};
  } catch (const DeviceError& error) {
    problem = {kIllegalState, error.message};
  }
  vm::throw_new(thread, problem.first, problem.second);
}

/// The node has one. A user's kernel runs on the first.
NodeDevice& first_device() { return *node_devices().front(); }

const SourceKernel& kernel_for(JavaThread& thread, const std::string& source, const std::string& name) {
  static std::mutex mutex;
  static auto& kernels = *new std::map<std::pair<std::string, std::string>, SourceKernel>;
  if (first_device().is_lost) throw DeviceError{"the GPU was lost in an earlier error"};
  return *thread.blocked([&] {
    std::pair key(source, name);
    std::unique_lock lock(mutex);
    if (const auto found = kernels.find(key); found != kernels.end()) return &found->second;
    lock.unlock();
    SourceKernel kernel = first_device().device->compile_source(source, name);
    lock.lock();
    return &kernels.try_emplace(std::move(key), std::move(kernel)).first->second;
  });
}

void check_sizes(JavaThread& thread, const SourceKernel& kernel, std::string_view name,
                 const std::vector<Parameter>& parameters) {
  const std::vector<std::size_t>& wanted = kernel.parameter_bytes;
  if (parameters.size() != wanted.size()) {
    vm::throw_new(thread, kIllegalArgument, "{} takes {} arguments, not {}", name, wanted.size(), parameters.size());
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::size_t given = parameters[i].kind < 0 ? sizeof(DevicePtr) : parameters[i].kind;
    if (given == wanted[i]) continue;
    vm::throw_new(thread, kIllegalArgument, "parameter {} of {} has {} bytes, not {}", i + 1, name, wanted[i], given);
  }
}

Job job_for(const std::vector<Parameter>& parameters) {
  std::map<std::uintptr_t, Window> arrays;
  for (const auto& [address, kind, filler] : parameters) {
    if (kind > 0) continue;
    const auto* array = reinterpret_cast<const Object*>(address);
    const std::uint8_t width = vm::bytes_of(vm::class_of(array).component->type);
    Window& window = arrays.try_emplace(address, Window::whole(address, array->length, {.width = width})).first->second;
    window.kind.is_written |= kind == kArray;
  }
  Job job{.wants_device = true};
  for (const auto& [address, window] : arrays) job.windows.push_back(window);
  return job;
}

void compile_here(JavaThread& thread, const std::string& source, const std::string& name) {
  with_java_exceptions(thread, [&] { kernel_for(thread, source, name); });
}

void launch_here(JavaThread& thread, const std::string& source, const std::string& name, Grid grid,
                 const std::vector<Parameter>& parameters) {
  with_java_exceptions(thread, [&] {
    NodeDevice& node = first_device();
    const SourceKernel& kernel = kernel_for(thread, source, name);
    check_sizes(thread, kernel, name, parameters);
    KernelCall call{kernel.entry, grid};
    for (const auto& [bits, kind, filler] : parameters) {
      call.parameters.push_back(kind > 0 ? bits : raw(node.memory.data(bits + heap::kHeaderBytes)));
    }
    const Job job = job_for(parameters);
    const Footprint footprint(thread, node, job, nullptr);
    Transfer transfer(thread, node, job, footprint, {});
    if (!transfer.plan()) throw DeviceError{fmt::format("the arrays of {} do not fit the GPU", name)};
    transfer.run([&](std::uint64_t /*first*/, std::uint64_t /*count*/) { return call; }, name);
  });
}

NodeId chosen_node(JavaThread& thread) {
  if (start_devices(thread).empty()) return vm::the_vm.node->self();
  const DeviceSurvey& survey = survey_devices(thread);
  if (!survey.node) vm::throw_new(thread, kUnsupported, survey.problem);
  return *survey.node;
}

class CudaSources final : public vm::SourceKernels {
  void compile(JavaThread& thread, const std::string& source, const std::string& name) override {
    vm::on_node<compile_here>(thread, chosen_node(thread), source, name);
  }

  void launch(JavaThread& thread, const std::string& source, const std::string& name, const Launch& launch) override {
    Grid grid;
    const unsigned* shape = launch.shape->elements<unsigned>();
    std::copy_n(shape, grid.blocks.size(), grid.blocks.begin());
    std::copy_n(shape + grid.blocks.size(), grid.threads.size(), grid.threads.begin());
    std::vector<Parameter> parameters;
    for (std::int32_t i = 0; i < launch.kinds->length; ++i) {
      const std::int8_t kind = launch.kinds->elements<std::int8_t>()[i];
      parameters.push_back({(kind > 0 ? launch.scalars : launch.arrays)->elements<std::uint64_t>()[i], kind});
    }
    vm::on_node<launch_here>(thread, chosen_node(thread), source, name, grid, parameters);
  }
};

}  // namespace

vm::SourceKernels& source_kernels() {
  static CudaSources sources;
  return sources;
}

}  // namespace cojvm::gpu

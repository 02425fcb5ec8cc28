#include "gpu/plain_loop.hpp"

#include <cmath>

#include "gpu/excerpt.hpp"
#include "gpu/loop_library.hpp"
#include "gpu/watched_copies.hpp"
#include "gpu/workers.hpp"
#include "vm/runtime/borders.hpp"
#include "vm/runtime/classes/linker.hpp"
#include "vm/runtime/cluster/calls.hpp"
#include "vm/runtime/invoke.hpp"
#include "vm/runtime/objects.hpp"
#include "vm/runtime/stack_walk.hpp"

namespace cojvm::gpu {
namespace {

using vm::JavaThread;
using vm::Object;
using vm::the_vm;
using vm::Value;

/// This is part of the order of a floating-point reduction.
constexpr std::uint64_t kMostChunks = 1024;
constexpr std::uint64_t kChunksPerCore = 16;
// In nanoseconds, on one node's cores.
constexpr double kLeastTimeForThreads = 50e3;
constexpr double kLeastTimeForNodes = 10e6;
constexpr unsigned kEntriesBetweenTimings = 256;

thread_local bool is_in_chunk = false;

/// An induction, as in Induction.
struct Step {
  std::uint32_t local;
  std::uint32_t cursor_offset;
  std::uint64_t amount;
};

/// The thread that entered the loop keeps all these objects alive.
struct Work {
  struct Head {
    vm::PackedLocation header;
    std::uint64_t end_bci;
    std::uint64_t iterations;
    std::uint64_t chunks;
    Object* exceptions;  ///< One place for each chunk.
  };

  base::Bytes encode() const {
    base::WireWriter out;
    return out.put(head)
        .put_all<std::uint16_t>(results)
        .put_all<Value>(arguments)
        .put_all<Step>(steps)
        .put_all<vm::PackedLocation>(callers)
        .take();
  }

  static Work decode(base::ByteView bytes) {
    base::WireReader in(bytes);
    return {in.get<Head>(), in.get_all<std::uint16_t>(), in.get_all<Value>(), in.get_all<Step>(),
            in.get_all<vm::PackedLocation>()};
  }

  vm::Method& excerpt() const {
    vm::Method& plain =
        excerpt_of(head.header.method(), {head.header.bci, static_cast<std::uint32_t>(head.end_bci)}, results);
    return is_watched ? watched_copy_of(plain) : plain;
  }

  Head head;
  std::vector<std::uint16_t> results;
  std::vector<Value> arguments;  ///< Of the excerpt, for the first chunk.
  std::vector<Step> steps;
  std::vector<vm::PackedLocation> callers;  ///< For stack traces.
  bool is_watched = false;                  ///< It then stays on its thread.
};

Object* copy_of_iterator(JavaThread& thread, Object* iterator) {
  vm::Class& klass = vm::class_of(iterator);
  Object* copy = vm::new_instance(thread, klass);
  for (const vm::Field& field : klass.fields) {
    if (!field.is_static())
      vm::store_value(&copy->at<std::byte>(field.offset), field.type,
                      vm::load_value(&iterator->at<std::byte>(field.offset), field.type));
  }
  return copy;
}

void run_chunk(JavaThread& thread, const Work& work, vm::Method& excerpt, std::uint64_t chunk) {
  const std::uint64_t first = part_start(work.head.iterations, work.head.chunks, chunk);
  std::vector<Value> arguments = work.arguments;
  Object* iterator = nullptr;
  for (const auto& [local, cursor_offset, amount] : work.steps) {
    if (cursor_offset == 0) {
      arguments[local].bits += first * amount;
      continue;
    }
    iterator = copy_of_iterator(thread, arguments[local].object());
    iterator->at<std::int32_t>(cursor_offset) += static_cast<std::int32_t>(first);
    arguments[local] = Value::of(iterator);
  }
  Value* counts = &arguments[arguments.size() - work.results.size() - 2];
  counts[0] = {part_start(work.head.iterations, work.head.chunks, chunk + 1) - first};
  counts[1] = {chunk};
  vm::invoke(thread, excerpt, arguments.data());
  vm::wire::keep_alive(iterator);
}

/// Starts the chunks in order, on this node's cores, for at most `time`. Gives the first that has not run, or `end`
/// once one has failed. The caller is no proxy.
std::uint64_t run_chunks(JavaThread& caller, const Work& work, std::uint64_t first, std::uint64_t end,
                         double time = HUGE_VAL) {
  vm::Method& excerpt = work.excerpt();
  std::vector<vm::CodeSite> callers;
  callers.reserve(work.callers.size());
  for (const vm::PackedLocation& location : work.callers)
    callers.push_back({&location.method(), location.bci, nullptr});
  std::atomic<std::uint64_t> next{first};
  const Stopwatch watch;
  const auto threads = static_cast<unsigned>(std::min<std::uint64_t>(node_cores(), end - first));
  run_tasks(caller, threads, threads, [&](JavaThread& thread, std::size_t /*index*/) {
    if (thread.thread_object == nullptr) vm::guarded([&] { loop_library->attach(thread); });
    if (vm::take_exception(thread) != nullptr) {
      thread.thread_object = nullptr;  // The heap is full, so the others do the work.
      return;
    }
    const vm::Arrival on_behalf(thread, callers);
    is_in_chunk = true;
    for (std::uint64_t chunk = 0; static_cast<double>(watch.elapsed()) < time && (chunk = next++) < end;) {
      vm::guarded([&] { run_chunk(thread, work, excerpt, chunk); });
      if (thread.pending_exception == nullptr) continue;
      vm::references_in(work.head.exceptions)[chunk] = vm::take_exception(thread);
      next = end;
    }
    is_in_chunk = false;
  });
  return std::min(next.load(), end);
}

std::uint64_t run_share(JavaThread& proxy, const base::Bytes& encoded, std::uint64_t first, std::uint64_t end) {
  const Work work = Work::decode(encoded);
  delegate(proxy, [&](JavaThread& thread, std::size_t /*index*/) { first = run_chunks(thread, work, first, end); });
  return first;
}

/// Gives the number of nodes.
unsigned run_on_all_nodes(JavaThread& caller, const Work& work, std::uint64_t first) {
  const auto nodes =
      static_cast<unsigned>(std::min<std::uint64_t>(the_vm.node->node_count(), work.head.chunks - first));
  const auto start_of = [&](std::size_t share) { return first + part_start(work.head.chunks - first, nodes, share); };
  const base::Bytes encoded = work.encode();
  std::vector<std::uint64_t> reached(nodes);
  run_shares(caller, nodes, 0, [&](JavaThread& thread, std::size_t share) {
    const auto node = static_cast<NodeId>((raw(the_vm.node->self()) + share) % the_vm.node->node_count());
    reached[share] = share == 0 ? run_chunks(thread, work, start_of(0), start_of(1))
                                : vm::on_node<run_share>(thread, node, encoded, start_of(share), start_of(share + 1));
  });
  // A node may have had no thread to give.
  for (unsigned share = 0; share < nodes; ++share) run_chunks(caller, work, reached[share], start_of(share + 1));
  return nodes;
}

Object* first_exception(const Work& work) {
  for (Object* exception : vm::references_in(work.head.exceptions)) {
    if (exception != nullptr) return exception;
  }
  return nullptr;
}

bool has_ordered_reduction(const Kernel& kernel) {
  return std::ranges::any_of(kernel.accumulators,
                             [](const Accumulator& one) { return one.reduction.depends_on_order(); });
}

/// The accumulators that are locals come first, and have an array each.
void combine(const Kernel& kernel, std::span<Object* const> arrays, std::uint64_t chunk, const Work& work,
             Value* locals) {
  const auto result = [&](std::size_t i) {
    const vm::BasicType type = kernel.accumulators[i].reduction.type;
    return vm::load_value(arrays[i]->elements<std::byte>() + chunk * vm::bytes_of(type), type);
  };
  std::array<Value, kMaxReductions> before{};
  for (std::size_t i = 0; i < arrays.size(); ++i) before[i] = locals[work.results[i]];
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Reduction& reduction = kernel.accumulators[i].reduction;
    Value& local = locals[work.results[i]];
    if (!reduction.is_choice()) {
      local = reduction.combine(local, result(i));
    } else if (reduction.key != reduction.position) {
      if (reduction.beats(result(reduction.key), before[reduction.key])) local = result(i);
    } else if (const Value last = result(i);
               std::memcmp(&work.arguments[work.results[i]], &last, vm::bytes_of(reduction.type)) != 0) {
      local = last;  // The loop assigns it one constant.
    }
  }
}

}  // namespace

bool PlainLoop::is_under_way() { return is_in_chunk; }

bool PlainLoop::is_too_small(const Launch& survey) {
  if (has_ordered_reduction(survey.kernel())) return false;
  const std::lock_guard lock(mutex_);
  if (all_nodes_.usual_runs() == 0 ||
      all_nodes_.usual_time(static_cast<double>(survey.iterations()), 0) >= kLeastTimeForThreads)
    return false;
  return ++small_entries_ % kEntriesBetweenTimings != 0;
}

unsigned PlainLoop::run(const Launch& survey, std::uint64_t count, Value* locals, bool is_watched) {
  JavaThread& thread = survey.thread();
  const Kernel& kernel = survey.kernel();
  const std::uint64_t wanted =
      has_ordered_reduction(kernel) ? kMostChunks : kChunksPerCore * the_vm.node->cluster_cores();
  Work work{{vm::PackedLocation::of(*nest_.method, nest_.loop.header), nest_.loop.end, count, std::min(count, wanted)}};
  if (count / work.head.chunks >= INT32_MAX) throw jit::Refusal{"it has too many iterations: mark an outer loop"};
  vm::walk_stack(thread, [&](const vm::Method& method, std::uint32_t bci) {
    // Other threads would wait for the class, and this one for them.
    if (method.name == "<clinit>")
      throw jit::Refusal{"it is part of a static initialiser, and no kernel can run it: call it afterwards"};
    work.callers.push_back(vm::PackedLocation::of(method, bci));
    return true;
  });
  work.callers.erase(work.callers.begin());  // The excerpt stands for that one.

  work.arguments.resize(nest_.method->max_locals + 2);
  for (const Argument& argument : kernel.arguments) {
    if (argument.kind == Argument::Kind::local) work.arguments[argument.detail] = locals[argument.detail];
  }
  for (const Induction& one : kernel.inductions)
    work.steps.push_back(
        {one.local, one.cursor_offset, static_cast<std::uint64_t>(survey.evaluator().constant(one.step))});
  std::array<Object*, kMaxReductions> arrays{};
  const auto chunks = static_cast<std::int32_t>(work.head.chunks);
  for (const Accumulator& one : kernel.accumulators) {
    if (one.home != Accumulator::Home::local) continue;
    const Reduction& reduction = one.reduction;
    work.arguments[one.local] = reduction.is_choice() && reduction.part == Reduction::Part::companion
                                    ? locals[one.local]
                                    : reduction.identity();
    arrays[work.results.size()] = vm::new_array(thread, vm::primitive_array_class(reduction.type), chunks);
    work.arguments.push_back(Value::of(arrays[work.results.size()]));
    work.results.push_back(one.local);
  }
  work.head.exceptions = vm::new_object_array(thread, chunks);
  work.is_watched = is_watched;
  work.excerpt();  // It may refuse.

  // Under `auto`, a loop that has never been timed begins on this node, and calls in the others if it lasts.
  const auto iterations = static_cast<double>(count);
  std::unique_lock lock(mutex_);
  const bool is_timed = all_nodes_.usual_runs() != 0;
  const double usual_time = all_nodes_.usual_time(iterations, 0);
  const bool is_forced = the_vm.options->parallel != base::ParallelMode::automatic;
  const bool may_split = the_vm.is_distributed && chunks > 1 &&
                         (is_forced || !is_timed || (usual_time >= kLeastTimeForNodes && all_nodes_.is_open()));
  lock.unlock();
  const Stopwatch watch;
  const std::uint64_t done = may_split && (is_forced || is_timed)
                                 ? 0
                                 : run_chunks(thread, work, 0, chunks, may_split ? 2 * kLeastTimeForNodes : HUGE_VAL);
  const auto time_here = static_cast<double>(watch.elapsed());
  const unsigned nodes = done < work.head.chunks ? run_on_all_nodes(thread, work, done) : 1;
  if (Object* exception = first_exception(work)) vm::throw_object(thread, exception);

  lock.lock();
  if (done == 0) all_nodes_.record_bold(static_cast<double>(watch.elapsed()), usual_time);
  if (done != 0 && count == survey.iterations())
    all_nodes_.record_usual(iterations * static_cast<double>(done) / chunks, time_here);
  lock.unlock();
  for (std::int32_t chunk = 0; chunk < chunks; ++chunk)
    combine(kernel, std::span(arrays).first(work.results.size()), chunk, work, locals);
  survey.advance(count, locals);
  return nodes;
}

}  // namespace cojvm::gpu

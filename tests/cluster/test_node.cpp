#include "tests/cluster/test_node.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "base/counters.hpp"
#include "threads/stack.hpp"

namespace cojvm::test {
namespace {

using heap::Content;
using heap::ReferenceStrength;

constexpr unsigned kBoardSlots = 256;
// Class ids: arrays by content, then cells by reference strength.
constexpr std::uint32_t kFirstArrayClass = 1;
constexpr std::uint32_t kFirstCellClass = kFirstArrayClass + heap::kContentKinds;

TestNode* the_node = nullptr;

std::vector<heap::Shape> make_shapes() {
  std::vector<heap::Shape> shapes(kFirstArrayClass);
  for (unsigned content = 0; content < heap::kContentKinds; ++content) {
    shapes.push_back({.is_array = true, .content = static_cast<Content>(content)});
  }
  shapes.push_back({.instance_bytes = sizeof(Cell), .reference_offsets = {8, 16}});
  for (const auto strength :
       {ReferenceStrength::soft, ReferenceStrength::weak, ReferenceStrength::final, ReferenceStrength::phantom}) {
    shapes.push_back({.instance_bytes = sizeof(Cell),
                      .reference_offsets = {16},
                      .strength = strength,
                      .referent_offset = 8,
                      .next_offset = 16});
  }
  return shapes;
}

class ClearBetweenTests : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { cluster().clear_shared(); }  // NOLINT
};

base::Options options_from(std::span<char*> arguments) {
  const auto has = [&](std::string_view flag) { return std::ranges::count(arguments, flag) != 0; };
  const char* ranks = std::getenv("OMPI_COMM_WORLD_SIZE");
  return {.nodes = ranks != nullptr ? static_cast<unsigned>(std::atoi(ranks)) : 1,
          .max_heap_bytes = has("--large-heap") ? std::uint64_t{6} << 30 : kHeapBytes,
          .stress = {.collect_often = has("--collect-often"),
                     .tiny_page_cache = has("--tiny-page-cache"),
                     .delay_messages = has("--delay-messages")}};
}

}  // namespace

TestNode::TestNode(const base::Options& options)
    : options(options),
      node(options),
      heap(options, node, threads),
      monitors(node, threads, heap),
      shapes_(make_shapes()),
      barrier_values_(options.nodes) {
  heap.set_client(*this);
  node.set_handler(dsm::Channel::vm, dsm::InFaultHandler::unsafe, [this](NodeId from, base::ByteView message) {
    base::WireReader in(message);
    const std::lock_guard lock(mutex_);
    barrier_values_[raw(from)].push_back(in.get<bool>());
    if (from == kFirstNode) board_ = in.get<Object*>();
    arrived_.notify_all();
  });
  node.start();
  on_node(0, [&](Mutator& thread) { board_ = new_array(thread, Content::references, kBoardSlots); });
}

bool TestNode::barrier(bool value) {
  for (unsigned to = 0; to < count(); ++to) {
    if (to == self()) continue;
    node.send(static_cast<NodeId>(to), dsm::Channel::vm, base::WireWriter().put(value).put(board_.load()).take(),
              dsm::Ordering::synchronizing);
  }
  std::unique_lock lock(mutex_);
  const std::size_t index = barriers_++;
  barrier_values_[self()].push_back(value);
  arrived_.wait(lock,
                [&] { return std::ranges::all_of(barrier_values_, [&](auto& seen) { return seen.size() > index; }); });
  return std::ranges::any_of(barrier_values_, [&](auto& seen) -> bool { return seen[index]; });
}

void TestNode::in_threads(unsigned per_node, const std::function<void(Mutator&, unsigned)>& body) {
  barrier();
  std::vector<std::jthread> workers;
  workers.reserve(per_node);
  for (unsigned index = 0; index < per_node; ++index) {
    workers.emplace_back([&, index] {
      // The Mutator's own frame would show an earlier thread's addresses too.
      cojvm::threads::wipe_unused_stack<64 * 1024>();
      [&]() __attribute__((noinline)) {
        Mutator thread(threads, heap);
        body(thread, index * count() + self());
      }();
    });
  }
  workers.clear();
  barrier();
}

void TestNode::on_node(unsigned where, const Body& body) {
  in_threads(where == self() ? 1 : 0, [&](Mutator& thread, unsigned /*number*/) { body(thread); });
}

void TestNode::on_each_node(const Body& body) { on_node(self(), body); }

void TestNode::clear_shared() {
  on_node(0, [&](Mutator& /*thread*/) {
    std::fill_n(&shared(0), kBoardSlots, nullptr);
    heap.take_cleared_references();
  });
}

TestNode& cluster() { return *the_node; }

Cell* new_cell(Mutator& thread, std::int64_t value, Cell* left) {
  Cell* cell = new_reference(thread, ReferenceStrength::none, left);
  if (cell != nullptr) cell->value = value;
  return cell;
}

Cell* new_reference(Mutator& thread, ReferenceStrength strength, Cell* referent) {
  auto* cell = static_cast<Cell*>(
      thread.allocate(ClassId{kFirstCellClass + raw(strength)}, 0, sizeof(Cell), Content::references));
  if (cell != nullptr) cell->left = referent;
  return cell;
}

Object* new_array(Mutator& thread, Content content, std::int32_t length) {
  const std::size_t bytes = static_cast<std::size_t>(length) << std::min<int>(raw(content), 3);
  return thread.allocate(ClassId{kFirstArrayClass + raw(content)}, length, heap::kHeaderBytes + bytes, content);
}

std::uint64_t counter(const std::string& name) { return base::Counter::snapshot().at(name); }

}  // namespace cojvm::test

int main(int argc, char** argv) {
  using namespace cojvm::test;
  testing::InitGoogleTest(&argc, argv);
  TestNode node(options_from({argv, argv + argc}));
  the_node = &node;
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  listeners.Append(new ClearBetweenTests);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const bool failed = node.barrier(RUN_ALL_TESTS() != 0);
  if (node.self() == 0) node.node.exit_cluster(failed ? 1 : 0);
  for (;;) pause();
}

// Letters whose ids are out of range, handed to a VM that has not booted. Each runs in a process of its own.

#include <gtest/gtest.h>

#include <thread>

#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm {
namespace {

constexpr ClassId kClass{5};
constexpr ThreadId kNoSuchThread{987654};

void start_vm() {
  auto* options = new base::Options;
  options->max_heap_bytes = 64 << 20;
  auto* node = new dsm::Node(*options);
  auto* threads = new threads::Registry(*node);
  the_vm = {options, node, threads, new heap::Heap(*options, *node, *threads)};
  attach_to_node();
  auto* klass = new Class;
  klass->methods = decltype(klass->methods)(2);
  class_table[raw(kClass)].pointer = klass;
}

void deliver(const Envelope& envelope, base::ByteView body = {}) {
  deliver_letter(kFirstNode, base::WireWriter().put(envelope).append(body.data(), body.size()).view());
}

/// The proxy that serves it ends the process.
void request(ServiceId service, base::ByteView body) {
  start_vm();
  deliver({.kind = LetterKind::request, .service = service, .thread = thread_id_on(NodeId{1}, 1)}, body);
  std::this_thread::sleep_for(std::chrono::minutes(1));
}

void exit_with_place(JavaThread& /*thread*/, Method* method) {
  std::_Exit(static_cast<int>(method - class_with_id(kClass).methods.data()));
}
void exit_with_id(JavaThread& /*thread*/, Class* klass) { std::_Exit(klass == &class_with_id(kClass) ? 5 : 0); }

void send_class(std::uint32_t id) { request(wire::Stub<&exit_with_id>::kId, base::WireWriter().put(id).view()); }
void send_method(std::uint32_t owner, std::uint16_t index) {
  request(wire::Stub<&exit_with_place>::kId, base::WireWriter().put(owner).put(index).view());
}

TEST(MessagesDeathTest, ClassIds) {
  EXPECT_EXIT(send_class(raw(kClass)), testing::ExitedWithCode(5), "");
  EXPECT_DEATH(send_class(kMaxClassIds - 1), "the unknown class 16777215");
  EXPECT_DEATH(send_class(kMaxClassIds), "the class 16777216, which cannot exist");
}

TEST(MessagesDeathTest, MethodIndices) {
  EXPECT_EXIT(send_method(raw(kClass), 1), testing::ExitedWithCode(1), "");
  EXPECT_DEATH(send_method(raw(kClass), 2), "names method 2");
  EXPECT_DEATH(send_method(kMaxClassIds, 0), "which cannot exist");
}

TEST(MessagesDeathTest, ServiceIds) {
  const auto first_unused = static_cast<ServiceId>(raw(register_service(nullptr)) + 1);
  EXPECT_DEATH(request(first_unused, {}), "the unknown service");
}

TEST(MessagesDeathTest, KindsAndLengths) {
  EXPECT_DEATH(deliver({.kind = LetterKind{5}}), "a letter of unknown kind");
  EXPECT_DEATH((start_vm(), deliver({.whereabouts = NodeId{1}})), "a node that does not exist");
  EXPECT_DEATH(deliver_letter(kFirstNode, base::Bytes(sizeof(Envelope) - 1)), "ends 1 bytes early");
  EXPECT_DEATH(request(wire::Stub<&exit_with_id>::kId, base::Bytes(1)), "ends 3 bytes early");
}

void write_to_no_thread_and_then_to_this() {
  start_vm();
  JavaThread thread;
  for (const LetterKind kind : {LetterKind::request, LetterKind::reply, LetterKind::unpark, LetterKind::interrupt}) {
    deliver({.kind = kind, .thread = kNoSuchThread});
  }
  deliver({.thread = thread.id}, base::Bytes{7});
  std::_Exit(thread.mailbox->receive(thread).bytes.at(0));
}

// A thread may end while a letter is on its way, so that is no error.
TEST(MessagesDeathTest, LettersToUnknownThreadsAreDropped) {
  EXPECT_EXIT(write_to_no_thread_and_then_to_this(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace cojvm::vm

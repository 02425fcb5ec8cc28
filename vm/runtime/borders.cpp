#include "vm/runtime/borders.hpp"

#include "threads/stack.hpp"

namespace cojvm::vm {
namespace {

/// Covers the frames down to where a thread usually blocks.
constexpr std::size_t kWipedBytes = 2048;

template <typename T>
threads::Words words_of(std::span<T> values) {
  return {reinterpret_cast<const std::uintptr_t*>(values.data()), values.size()};
}

void visit_compiled_frame(const Frame& frame, const threads::WordVisitor& visit) {
  const auto* slots = reinterpret_cast<const std::uintptr_t*>(&frame + 1);
  for (const std::uint32_t slot : frame.site->safepoint->live_slots) visit({slots + slot, 1});
  visit(words_of(std::span(frame.site->safepoint->constants)));
}

}  // namespace

[[gnu::noinline]] Value leave_java(JavaThread& thread, std::span<const Value> held, Value (*body)(void*),
                                   void* closure) noexcept {
  const Border border(thread, Border::Kind::out_of_java, held);
  threads::wipe_unused_stack<kWipedBytes>();
  // The compiler saves the caller's registers above the border. Asking for the frame's address puts that in rbp.
  asm volatile(
      ".irp register, eax, ebx, ecx, edx, esi, edi, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d\n"
      "xorl %%\\register, %%\\register\n"
      ".endr"
      :
      :
      : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "cc", "memory");
  asm volatile("" : : "r"(__builtin_frame_address(0)));
  return body(closure);
}

void poll_from_java(JavaThread& thread) noexcept {
  leave_java(thread, {}, [&] {
    thread.poll_slow();
    return Value{};
  });
}

void JavaThread::visit_stack(threads::Words stack, const threads::WordVisitor& visit) const {
  const std::uintptr_t* stretch = stack.data();  // Its start; null between stretches.
  const auto end_stretch = [&](const void* end) {
    if (stretch != nullptr) visit({std::exchange(stretch, nullptr), static_cast<const std::uintptr_t*>(end)});
  };
  for (const Frame* frame = top_frame; frame != nullptr; frame = frame->caller) {
    if (frame->method != nullptr) {
      visit(words_of(std::span(&frame->method->owner->mirror, 1)));
      if (frame->pc == nullptr) continue;
      // A Java callee has copied its arguments.
      const CallArguments arguments = stretch != nullptr ? CallArguments::live : CallArguments::dead;
      end_stretch(visit_interpreted_frame(*frame, arguments, visit));
    } else if (frame->site == nullptr) {
      const auto& border = static_cast<const Border&>(*frame);
      if (border.kind == Border::Kind::out_of_java) {
        end_stretch(frame);
        visit(words_of(border.held));
      } else if (stretch == nullptr) {
        stretch = reinterpret_cast<const std::uintptr_t*>(frame);
      }
    } else if (frame->site->safepoint != nullptr) {
      end_stretch(frame);  // Its outgoing arguments lie just below.
      visit_compiled_frame(*frame, visit);
    }
  }
  end_stretch(std::to_address(stack.end()));
}

}  // namespace cojvm::vm

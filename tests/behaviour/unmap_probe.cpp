// The native half of UnmapProbe.java.

#include <jni.h>
#include <sys/mman.h>
#include <ucm/api/ucm.h>

#include <atomic>

namespace {

constexpr std::size_t kBytes = 1 << 20;

std::atomic<void*> watched{nullptr};
std::atomic<jint> notices{0};

void note(ucm_event_type_t /*type*/, ucm_event_t* event, void* /*closure*/) {
  if (event->vm_unmapped.address == watched) ++notices;
}

}  // namespace

extern "C" JNIEXPORT jint Java_UnmapProbe_noticesOfUnmaps(JNIEnv* /*env*/, jclass /*owner*/, jint unmaps) {
  if (ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, note, nullptr) != UCS_OK) return -1;
  jint noticed = 0;
  for (jint round = 0; round < unmaps; ++round) {
    watched = mmap(nullptr, kBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    notices = 0;
    munmap(watched, kBytes);
    noticed += notices != 0 ? 1 : 0;
  }
  return noticed;
}

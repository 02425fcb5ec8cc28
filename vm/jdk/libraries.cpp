#include "vm/jdk/libraries.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/direct_buffers.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {
namespace {

/// Just above the largest heap. The kernel deals out addresses from 0x7fff... downwards, from 0x1555... downwards with
/// `ulimit -s unlimited`, and from 0x2aaa... upwards in its legacy layout.
constexpr std::uintptr_t kImageAddress = 0x2900'0000'0000;

std::string image_path() { return the_vm.options->java_home + "/lib/modules"; }

base::ByteView map_image() {
  const int file = open(image_path().c_str(), O_RDONLY | O_CLOEXEC);
  const auto size = static_cast<std::size_t>(lseek(file, 0, SEEK_END));
  void* start =
      mmap(reinterpret_cast<void*>(kImageAddress), size, PROT_READ, MAP_SHARED | MAP_FIXED_NOREPLACE, file, 0);
  if (start == MAP_FAILED)
    base::fatal("cannot map the JDK's run-time image {}: {}", image_path(), std::strerror(errno));
  close(file);
  return {static_cast<const std::uint8_t*>(start), size};
}

/// For any other image, null makes the JDK map the file itself.
Object* image_buffer(JavaThread& thread, Object* path) {
  const std::string wanted = to_utf8(path);
  if (wanted != image_path() && wanted != the_vm.options->drop_in_home + "/lib/modules") return nullptr;
  return new_direct_buffer(thread, mapped_image().data(), mapped_image().size());
}

const Builtins kImageBuiltins("jdk/internal/jimage/NativeImageBuffer",
                              {{"getNativeMap(Ljava/lang/String;)Ljava/nio/ByteBuffer;", central<image_buffer>}});

class Image {
 public:
  Image() {
    const std::string path = image_path();
    std::int32_t error = 0;
    handle_ = function<void*(const char*, std::int32_t*)>("JIMAGE_Open")(path.c_str(), &error);
    if (handle_ == nullptr) base::fatal("cannot open the JDK's run-time image {}", path);
  }

  std::optional<base::Bytes> read(const std::string& module, const std::string& path) const {
    std::int64_t size = 0;
    const std::int64_t location = find_(handle_, module.c_str(), version_.c_str(), path.c_str(), &size);
    if (location == 0) return std::nullopt;
    base::Bytes bytes(size);
    get_(handle_, location, bytes.data(), size);
    return bytes;
  }

 private:
  using Find = std::int64_t(void*, const char* module, const char* version, const char* path, std::int64_t* size);
  using Get = std::int64_t(void*, std::int64_t location, std::uint8_t* buffer, std::int64_t size);

  template <typename Function>
  Function* function(const char* name) const {
    void* found = dlsym(library_, name);
    if (found == nullptr) base::fatal("the JDK's libjimage has no {}", name);
    return reinterpret_cast<Function*>(found);
  }

  void* library_ = open_library("libjimage.so");
  Find* find_ = function<Find>("JIMAGE_FindResource");
  Get* get_ = function<Get>("JIMAGE_GetResource");
  const std::string version_ = std::to_string(the_vm.options->java_release);
  void* handle_;
};

}  // namespace

void* open_library(std::string_view name) {
  const std::string path = fmt::format("{}/lib/{}", the_vm.options->java_home, name);
  void* library = dlopen(path.c_str(), RTLD_LAZY);
  if (library == nullptr) base::fatal("cannot load the JDK's {}: {}", name, dlerror());
  return library;
}

base::ByteView mapped_image() {
  static const base::ByteView image = map_image();
  return image;
}

void* find_in_libjava(const std::string& symbol) {
  static void* const library = open_library("libjava.so");
  return dlsym(library, symbol.c_str());
}

std::optional<base::Bytes> read_from_image(const std::string& module, std::string_view class_name) {
  static const Image image;
  return image.read(module, fmt::format("{}.class", class_name));
}

}  // namespace cojvm::vm::jdk

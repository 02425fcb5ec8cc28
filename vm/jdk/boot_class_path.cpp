#include "vm/jdk/boot_class_path.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <fstream>
#include <ranges>

#include "vm/jdk/libraries.hpp"
#include "vm/runtime/vm.hpp"

namespace cojvm::vm::jdk {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kOwnPackage = "cojvm/runtime/";

/// By the JDK's libzip, which keeps each jar open.
std::optional<base::Bytes> read_from_jar(const std::string& jar, std::string name) {
  static void* const library = open_library("libzip.so");
  static const auto open = reinterpret_cast<void* (*)(const char* path, char** error)>(dlsym(library, "ZIP_Open"));
  static const auto find =
      reinterpret_cast<void* (*)(void* file, char* name, std::int32_t* size, std::int32_t* name_length)>(
          dlsym(library, "ZIP_FindEntry"));
  static const auto read = reinterpret_cast<std::uint8_t (*)(void* file, void* entry, std::uint8_t* bytes, char* name)>(
      dlsym(library, "ZIP_ReadEntry"));
  char* error = nullptr;
  void* file = open(jar.c_str(), &error);
  std::int32_t size = 0, name_length = 0;
  void* entry = file != nullptr ? find(file, name.data(), &size, &name_length) : nullptr;
  if (entry == nullptr) return std::nullopt;
  base::Bytes bytes(size);
  name.resize(name_length + 1);  // It gets the entry's name.
  return read(file, entry, bytes.data(), name.data()) != 0 ? std::optional(std::move(bytes)) : std::nullopt;
}

std::optional<BootClassFile> read_from_path(std::string_view path, std::string_view class_name) {
  const std::string name = fmt::format("{}.class", class_name);
  for (const auto part : std::views::split(path, ':')) {
    const std::string entry(part.begin(), part.end());
    if (std::error_code ignored; fs::is_directory(entry, ignored)) {
      std::ifstream file(fs::path(entry) / name, std::ios::binary);
      if (file) return BootClassFile{{std::istreambuf_iterator<char>(file), {}}, entry};
    } else if (std::optional<base::Bytes> bytes = entry.empty() ? std::nullopt : read_from_jar(entry, name)) {
      return BootClassFile{std::move(*bytes), entry};
    }
  }
  return std::nullopt;
}

std::mutex appended_mutex;
std::string appended_by_agents;

}  // namespace

std::optional<BootClassFile> read_from_module(const std::string& module, std::string_view class_name) {
  for (const auto& [key, value] : the_vm.options->properties) {
    if (!key.starts_with("jdk.module.patch.") || !value.starts_with(module + "=")) continue;
    if (auto patched = read_from_path(value.substr(module.size() + 1), class_name))
      return BootClassFile{std::move(patched->bytes), "jrt:/" + module};
  }
  std::optional<base::Bytes> bytes = read_from_image(module, class_name);
  return bytes ? std::optional<BootClassFile>({std::move(*bytes), "jrt:/" + module}) : std::nullopt;
}

std::optional<BootClassFile> read_from_boot_class_path(std::string_view class_name) {
  if (class_name.starts_with(kOwnPackage)) {
    const std::string jar = fs::path(the_vm.options->api_jar).replace_filename("cojvm-runtime.jar");
    std::optional<base::Bytes> bytes = read_from_jar(jar, fmt::format("{}.class", class_name));
    return bytes ? std::optional<BootClassFile>({std::move(*bytes), jar}) : std::nullopt;
  }
  std::string path;
  for (const auto& [key, value] : the_vm.options->properties) {
    if (key == "jdk.boot.class.path.append") path = value;
  }
  const std::lock_guard lock(appended_mutex);
  return read_from_path(path + appended_by_agents, class_name);
}

void append_to_boot_class_path(const std::string& jar) {
  const std::lock_guard lock(appended_mutex);
  appended_by_agents += ":" + jar;
}

}  // namespace cojvm::vm::jdk

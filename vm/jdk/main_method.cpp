#include "vm/jdk/main_method.hpp"

#include "vm/jdk/known.hpp"
#include "vm/jdk/reflection.hpp"
#include "vm/model/member_lookup.hpp"

namespace cojvm::vm::jdk {
namespace {

using base::LaunchMode;

const KnownClass kLauncher("sun/launcher/LauncherHelper");
const KnownMethod kLoadMain(kLauncher, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
const KnownMethod kPlatformString(kLauncher, "makePlatformString", "(Z[B)Ljava/lang/String;");
const KnownMethod kShowSettings(kLauncher, "showSettings", "(ZLjava/lang/String;JJJ)V");
const KnownMethod kListModules(kLauncher, "listModules", "()V");
const KnownMethod kDescribeModule(kLauncher, "describeModule", "(Ljava/lang/String;)V");
const KnownField<std::int32_t> kMainType(kLauncher, "mainType", "I", kOnly21);
const KnownField<bool> kLacksArguments(kLauncher, "noArgMain", "Z", kSince25);

/// As LauncherHelper numbers them.
std::int32_t mode_number(LaunchMode mode) {
  return mode == LaunchMode::source_file ? 4 : mode == LaunchMode::module ? 3 : mode == LaunchMode::jar ? 2 : 1;
}

std::string_view source_launcher() {
  return runs(kSince25) ? "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher"
                        : "jdk.compiler/com.sun.tools.javac.launcher.Main";
}

/// LauncherHelper has chosen the method.
bool main_lacks_arguments() { return runs(kSince25) ? kLacksArguments() : runs(kOnly21) && (kMainType() & 1) != 0; }

void call_main(JavaThread& thread, Class& main_class, Object* arguments) {
  initialize(thread, main_class);
  Method& main = *find_method(main_class, "main", main_lacks_arguments() ? "()V" : "([Ljava/lang/String;)V");
  if (main.is_static()) {
    dispatch(thread, main, pack_arguments(arguments).data());
    return;
  }
  Object* instance = instantiate(thread, main_class);
  invoke(thread, *main_class.declared_method("<init>", "()V"), pack_arguments(instance).data());
  dispatch(thread, main, pack_arguments(instance, arguments).data());
}

void run_program(JavaThread& thread, const base::Options& options) {
  const bool from_source = options.launch_mode == LaunchMode::source_file;
  Object* name = platform_string(thread, from_source ? source_launcher() : options.main);
  Class& main_class = class_of_mirror(kLoadMain(thread, true, mode_number(options.launch_mode), name).object());
  std::vector<std::string> arguments = options.arguments;
  if (from_source) arguments.insert(arguments.begin(), options.main);
  call_main(thread, main_class, kString.array_from(thread, arguments, [&](const std::string& text) {
    return platform_string(thread, text);
  }));
}

}  // namespace

void run_main(JavaThread& thread) {
  const base::Options& options = *the_vm.options;
  if (!options.shown_settings.empty()) {
    kShowSettings(thread, true, platform_string(thread, options.shown_settings),
                  static_cast<std::int64_t>(options.initial_heap_bytes),
                  static_cast<std::int64_t>(options.max_heap_bytes), static_cast<std::int64_t>(options.stack_bytes));
  }
  fmt::print(stderr, "{}", options.shown_version);
  if (options.launch_mode == LaunchMode::list_modules) {
    kListModules(thread);
  } else if (options.launch_mode == LaunchMode::describe_module) {
    kDescribeModule(thread, platform_string(thread, options.main));
  } else if (options.launch_mode != LaunchMode::none) {
    run_program(thread, options);
  }
}

Object* platform_string(JavaThread& thread, std::string_view text) {
  Object* bytes = new_byte_array(thread, {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
  return kPlatformString(thread, true, bytes).object();
}

}  // namespace cojvm::vm::jdk

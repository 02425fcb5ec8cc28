#include "vm/jdk/boot.hpp"

#include <unistd.h>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/halt.hpp"
#include "vm/jdk/mapped_faults.hpp"
#include "vm/jdk/signals.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/model/member_lookup.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/classes/registry.hpp"

namespace cojvm::vm::jdk {
namespace {

constinit const KnownClass kThreadGroup("java/lang/ThreadGroup");
constinit const KnownMethod kNewSystemGroup(kThreadGroup, "<init>", "()");
constinit const KnownMethod kNewGroup(kThreadGroup, "<init>", "(Ljava/lang/Void;");
constinit const KnownClass kUnsafeConstants("jdk/internal/misc/UnsafeConstants");
constinit const KnownField<std::int32_t> kAddressSize(kUnsafeConstants, "ADDRESS_SIZE0");
constinit const KnownField<std::int32_t> kPageSize(kUnsafeConstants, "PAGE_SIZE");
constinit const KnownField<bool> kUnalignedAccess(kUnsafeConstants, "UNALIGNED_ACCESS");
constinit const KnownMethod kInitPhase1(kSystem, "initPhase1");
constinit const KnownMethod kInitPhase2(kSystem, "initPhase2");
constinit const KnownMethod kInitPhase3(kSystem, "initPhase3");
constinit const KnownField<Object*> kMessage(kThrowable, "detailMessage");
constinit const KnownField<Object*> kCause(kThrowable, "cause");
constinit const KnownClass kLoaders("jdk/internal/loader/ClassLoaders");
constinit const KnownMethod kAppLoader(kLoaders, "appClassLoader");
constinit const KnownClass kAppLoaderClass("jdk/internal/loader/ClassLoaders$AppClassLoader");
constinit const KnownMethod kAppendToClassPath(kAppLoaderClass, "appendToClassPathForInstrumentation");
constinit const KnownClass kLauncher("sun/launcher/LauncherHelper");
constinit const KnownMethod kLoadMain(kLauncher, "checkAndLoadMain");
constinit const KnownMethod kPlatformString(kLauncher, "makePlatformString");
constinit const KnownClass kShutdown("java/lang/Shutdown");
constinit const KnownMethod kRunHooks(kShutdown, "shutdown");

constexpr std::string_view kSourceLauncher = "jdk.compiler/com.sun.tools.javac.launcher.Main";

void initialize_all(JavaThread& thread, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) initialize(thread, load_class(thread, nullptr, name));
}

Object* vm_properties(JavaThread& thread) {
  const base::Options& options = *the_vm.options;
  std::string command = options.main;
  for (const std::string& argument : options.arguments) command += " " + argument;
  const char* library_path = std::getenv("LD_LIBRARY_PATH");
  std::vector<std::pair<std::string, std::string>> properties{
      {"java.home", options.java_home},
      {"java.class.path", options.class_path},
      {"sun.boot.library.path", options.java_home + "/lib"},
      {"java.library.path", (library_path == nullptr ? "" : library_path + std::string(":")) +
                                "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:/usr/lib/"
                                "x86_64-linux-gnu:/usr/lib/jni:/lib:/usr/lib"},
      {"java.vm.specification.name", "Java Virtual Machine Specification"},
      {"java.vm.specification.vendor", "Oracle Corporation"},
      {"java.vm.specification.version", "17"},
      {"java.vm.name", "CoJVM"},
      {"java.vm.vendor", "CoJVM"},
      {"java.vm.version", COJVM_VERSION},
      {"java.vm.info", options.interpret_only ? "interpreted mode" : "mixed mode"},
      {"jdk.debug", "release"},
      {"sun.java.command", command},
      {"sun.java.launcher", "SUN_STANDARD"},
  };
  if (!options.interpret_only) properties.emplace_back("sun.management.compiler", "CoJVM LLVM tiered compiler");
  properties.insert(properties.end(), options.properties.begin(), options.properties.end());
  std::vector<std::string_view> texts;
  for (const auto& [key, value] : properties) texts.insert(texts.end(), {key, value});
  return kString.array_from(thread, texts, [&](std::string_view text) { return new_string(thread, text); });
}

const Builtins kPropertyBuiltins("jdk/internal/util/SystemProps$Raw", {{"vmProperties", local<vm_properties>}});

/// Before the class library is up, Java code cannot print.
[[noreturn]] void fail_to_boot(Object* exception) {
  std::string causes;
  for (Object* previous = nullptr; exception != nullptr && exception != previous;
       previous = std::exchange(exception, kCause(exception))) {
    causes += fmt::format("\n  {}: {}", class_of(exception).java_name(),
                          kMessage(exception) == nullptr ? "" : to_utf8(kMessage(exception)));
  }
  base::fatal("the class library failed to start:{}", causes);
}

Object* platform_string(JavaThread& thread, std::string_view text) {
  Object* bytes = new_byte_array(thread, {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
  return kPlatformString(thread, true, bytes).object();
}

void run_main(JavaThread& thread) {
  const base::Options& options = *the_vm.options;
  kAppendToClassPath(thread, kAppLoader(thread).object(), new_string(thread, options.api_jar));
  const bool from_source = options.launch_mode == base::LaunchMode::source_file;
  // LauncherHelper's LM_SOURCE, LM_JAR and LM_CLASS.
  const std::int32_t mode = from_source ? 4 : options.launch_mode == base::LaunchMode::jar ? 2 : 1;
  Class& main_class = class_of_mirror(
      kLoadMain(thread, true, mode, platform_string(thread, from_source ? kSourceLauncher : options.main)).object());
  std::vector<std::string> arguments = options.arguments;
  if (from_source) arguments.insert(arguments.begin(), options.main);
  Object* array =
      kString.array_from(thread, arguments, [&](const std::string& text) { return platform_string(thread, text); });
  initialize(thread, main_class);
  dispatch(thread, *find_method(main_class, "main", "([Ljava/lang/String;)V"), pack_arguments(array).data());
}

}  // namespace

void boot(JavaThread& thread) try {
  create_first_classes(thread);
  initialize_all(thread, {"java/lang/String", "java/lang/System", "java/lang/Class"});
  initialize(thread, *kUnsafeConstants);
  kAddressSize() = sizeof(void*);
  kPageSize() = getpagesize();
  kUnalignedAccess() = true;

  Object* system_group = kNewSystemGroup.construct(thread);
  attach_thread(thread, kNewGroup.construct(thread, kNull, system_group, new_string(thread, "main")), "main",
                ThreadRole::program, false);
  initialize_all(thread, {"java/lang/Module", "java/lang/reflect/Method", "java/lang/ref/Finalizer"});
  kInitPhase1(thread);
  reserve_out_of_memory_error(thread);
  initialize_all(thread, {"java/lang/StackOverflowError", "java/lang/invoke/MethodHandle",
                          "java/lang/invoke/MemberName", "java/lang/invoke/MethodHandleNatives"});
  if (kInitPhase2(thread, false, false).as<std::int32_t>() != 0) halt_cluster(thread, 1);  // It has said why.
  kInitPhase3(thread);
  catch_mapped_faults(thread);
  start_signal_dispatcher(thread);
} catch (const Thrown&) {
  fail_to_boot(take_exception(thread));
}

void run_program(JavaThread& thread) {
  guarded([&] { run_main(thread); });
  const int status = thread.pending_exception == nullptr ? 0 : 1;
  detach_thread(thread);
  wait_for_non_daemon_threads(thread);
  guarded([&] {
    attach_thread(thread, nullptr, "DestroyJavaVM", ThreadRole::service, false);
    kRunHooks(thread);
  });
  take_exception(thread);
  halt_cluster(thread, status);
}

}  // namespace cojvm::vm::jdk

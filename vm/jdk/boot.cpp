#include "vm/jdk/boot.hpp"

#include <unistd.h>

#include "vm/jdk/builtins.hpp"
#include "vm/jdk/halt.hpp"
#include "vm/jdk/mapped_faults.hpp"
#include "vm/jdk/method_handles.hpp"
#include "vm/jdk/signals.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/jdk/throwables.hpp"
#include "vm/model/member_lookup.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/classes/registry.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kThreadGroup("java/lang/ThreadGroup");
const KnownMethod kNewSystemGroup(kThreadGroup, "<init>", "()V");
const KnownMethod kNewGroup(kThreadGroup, "<init>", "(Ljava/lang/Void;Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
const KnownClass kUnsafeConstants("jdk/internal/misc/UnsafeConstants");
const KnownField<std::int32_t> kAddressSize(kUnsafeConstants, "ADDRESS_SIZE0", "I");
const KnownField<std::int32_t> kPageSize(kUnsafeConstants, "PAGE_SIZE", "I");
const KnownField<bool> kUnalignedAccess(kUnsafeConstants, "UNALIGNED_ACCESS", "Z");
const KnownMethod kInitPhase1(kSystem, "initPhase1", "()V");
const KnownMethod kInitPhase2(kSystem, "initPhase2", "(ZZ)I");
const KnownMethod kInitPhase3(kSystem, "initPhase3", "()V");
const KnownClass kLoaders("jdk/internal/loader/ClassLoaders");
const KnownMethod kAppLoader(kLoaders, "appClassLoader", "()Ljava/lang/ClassLoader;");
const KnownClass kAppLoaderClass("jdk/internal/loader/ClassLoaders$AppClassLoader");
const KnownMethod kAppendToClassPath(kAppLoaderClass, "appendToClassPathForInstrumentation", "(Ljava/lang/String;)V");
const KnownClass kLauncher("sun/launcher/LauncherHelper");
const KnownMethod kLoadMain(kLauncher, "checkAndLoadMain", "(ZILjava/lang/String;)Ljava/lang/Class;");
const KnownMethod kPlatformString(kLauncher, "makePlatformString", "(Z[B)Ljava/lang/String;");
const KnownClass kShutdown("java/lang/Shutdown");
const KnownMethod kRunHooks(kShutdown, "shutdown", "()V");
const KnownClass kModule("java/lang/Module");
const KnownClass kMethod("java/lang/reflect/Method");
const KnownClass kFinalizer("java/lang/ref/Finalizer");
const KnownClass kStackOverflow("java/lang/StackOverflowError");
const KnownClass kMethodHandle("java/lang/invoke/MethodHandle");
const KnownClass kMemberName("java/lang/invoke/MemberName");

constexpr std::string_view kSourceLauncher = "jdk.compiler/com.sun.tools.javac.launcher.Main";

void initialize_all(JavaThread& thread, std::initializer_list<const KnownClass*> classes) {
  for (const KnownClass* klass : classes) initialize(thread, **klass);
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

const Builtins kPropertyBuiltins("jdk/internal/util/SystemProps$Raw",
                                 {{"vmProperties()[Ljava/lang/String;", local<vm_properties>}});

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

void boot(JavaThread& thread) try {
  create_first_classes(thread);
  initialize_all(thread, {&kString, &kSystem, &kClass});
  initialize(thread, *kUnsafeConstants);
  kAddressSize() = sizeof(void*);
  kPageSize() = getpagesize();
  kUnalignedAccess() = true;

  Object* system_group = kNewSystemGroup.construct(thread);
  attach_thread(thread, kNewGroup.construct(thread, kNull, system_group, new_string(thread, "main")), "main",
                ThreadRole::program, false);
  initialize_all(thread, {&kModule, &kMethod, &kFinalizer});
  kInitPhase1(thread);
  reserve_out_of_memory_error(thread);
  initialize_all(thread, {&kStackOverflow, &kMethodHandle, &kMemberName, &kHandleNatives});
  if (kInitPhase2(thread, false, false).as<std::int32_t>() != 0) halt_cluster(thread, 1);  // It has said why.
  kInitPhase3(thread);
  catch_mapped_faults(thread);
  start_signal_dispatcher(thread);
} catch (const Thrown&) {
  fail_to_boot(take_exception(thread));
}

[[noreturn]] void run_program(JavaThread& thread) {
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

}  // namespace

void start_program() {
  start_vm_thread("main", [](JavaThread& thread) {
    boot(thread);
    run_program(thread);
  });
}

}  // namespace cojvm::vm::jdk

#include "vm/jdk/boot.hpp"

#include <unistd.h>

#include "vm/jdk/agents.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/halt.hpp"
#include "vm/jdk/loaders.hpp"
#include "vm/jdk/main_method.hpp"
#include "vm/jdk/management.hpp"
#include "vm/jdk/mapped_faults.hpp"
#include "vm/jdk/method_handles.hpp"
#include "vm/jdk/signals.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/jdk/threads.hpp"
#include "vm/jdk/throwables.hpp"
#include "vm/runtime/classes/registry.hpp"

namespace cojvm::vm::jdk {
namespace {

const KnownClass kThreadGroup("java/lang/ThreadGroup");
const KnownMethod kNewSystemGroup(kThreadGroup, "<init>", "()V");
const KnownMethod kNewFirstGroup(kThreadGroup, "<init>", "(Ljava/lang/Void;Ljava/lang/ThreadGroup;Ljava/lang/String;)V",
                                 kUntil21);
const KnownMethod kNewGroup(kThreadGroup, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
const KnownClass kUnsafeConstants("jdk/internal/misc/UnsafeConstants");
const KnownField<std::int32_t> kAddressSize(kUnsafeConstants, "ADDRESS_SIZE0", "I");
const KnownField<std::int32_t> kPageSize(kUnsafeConstants, "PAGE_SIZE", "I");
const KnownField<bool> kUnalignedAccess(kUnsafeConstants, "UNALIGNED_ACCESS", "Z");
const KnownMethod kInitPhase1(kSystem, "initPhase1", "()V");
const KnownMethod kInitPhase2(kSystem, "initPhase2", "(ZZ)I");
const KnownMethod kInitPhase3(kSystem, "initPhase3", "()V");
const KnownClass kShutdown("java/lang/Shutdown");
const KnownMethod kRunHooks(kShutdown, "shutdown", "()V");
const KnownClass kModule("java/lang/Module");
const KnownClass kMethod("java/lang/reflect/Method");
const KnownClass kFinalizer("java/lang/ref/Finalizer");
const KnownClass kStackOverflow("java/lang/StackOverflowError");
const KnownClass kMethodHandle("java/lang/invoke/MethodHandle");
const KnownClass kMemberName("java/lang/invoke/MemberName");

void initialize_all(JavaThread& thread, std::initializer_list<const KnownClass*> classes) {
  for (const KnownClass* klass : classes) initialize(thread, **klass);
}

Object* vm_properties(JavaThread& thread) {
  const base::Options& options = *the_vm.options;
  std::string command = options.main;
  for (const std::string& argument : options.arguments) command += " " + argument;
  const char* library_path = std::getenv("LD_LIBRARY_PATH");
  std::vector<std::pair<std::string, std::string>> properties{
      {"java.home", options.drop_in_home},
      {"java.class.path", options.class_path},
      {"sun.boot.library.path", options.java_home + "/lib"},
      {"java.library.path", (library_path == nullptr ? "" : library_path + std::string(":")) +
                                "/usr/java/packages/lib:/usr/lib/x86_64-linux-gnu/jni:/lib/x86_64-linux-gnu:/usr/lib/"
                                "x86_64-linux-gnu:/usr/lib/jni:/lib:/usr/lib"},
      {"java.vm.specification.name", "Java Virtual Machine Specification"},
      {"java.vm.specification.vendor", "Oracle Corporation"},
      {"java.vm.specification.version", std::to_string(options.java_release)},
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

void boot(JavaThread& thread) try {
  create_first_classes(thread);
  initialize_all(thread, {&kString, &kSystem, &kClass});
  initialize(thread, *kUnsafeConstants);
  kAddressSize() = sizeof(void*);
  kPageSize() = getpagesize();
  kUnalignedAccess() = true;

  Object* system_group = kNewSystemGroup.construct(thread);
  Object* name = new_string(thread, "main");
  Object* main_group = runs(kUntil21) ? kNewFirstGroup.construct(thread, kNull, system_group, name)
                                      : kNewGroup.construct(thread, system_group, name);
  attach_thread(thread, main_group, "main", ThreadRole::program, false);
  initialize_all(thread, {&kModule, &kMethod, &kFinalizer});
  kInitPhase1(thread);
  reserve_out_of_memory_error(thread);
  initialize_all(thread, {&kStackOverflow, &kMethodHandle, &kMemberName, &kHandleNatives});
  if (kInitPhase2(thread, false, false).as<std::int32_t>() != 0) halt_cluster(thread, 1);  // It has said why.
  kInitPhase3(thread);
  catch_mapped_faults(thread);
  start_signal_dispatcher(thread);
  if (the_vm.options->print_collections) print_collections(thread);
} catch (const Thrown&) {
  fail_to_boot(take_exception(thread));
}

[[noreturn]] void run_program(JavaThread& thread) {
  guarded([&] {
    append_to_class_path(thread, new_string(thread, the_vm.options->api_jar));
    start_agents(thread);
    run_main(thread);
  });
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

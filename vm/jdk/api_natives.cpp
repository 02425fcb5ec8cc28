// The natives of cojvm.jar.

#include "vm/diagnosis/statistics.hpp"
#include "vm/jdk/builtins.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/regions.hpp"
#include "vm/runtime/source_kernels.hpp"

namespace cojvm::vm::jdk {
namespace {

Object* snapshot(JavaThread& thread) { return new_string(thread, statistics_so_far(thread)); }

void compile_kernel(JavaThread& thread, Object* source, Object* name) {
  the_vm.source_kernels->compile(thread, to_utf8(source), to_utf8(name));
}

void launch_kernel(JavaThread& thread, Object* source, Object* name, Object* shape, Object* kinds, Object* arrays,
                   Object* scalars) {
  the_vm.source_kernels->launch(thread, to_utf8(source), to_utf8(name), {shape, kinds, arrays, scalars});
  wire::keep_alive(arrays);
}

Value run_blocks(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  const NativeFrame frame(thread, method);
  Method& loop = *method.owner->declared_method("runThread", "(IILcojvm/Blocks$Kernel;Lcojvm/BlockThread;)V");
  std::array locals{Value::of(0), Value::of(1), arguments[0], arguments[1]};
  return Value::of(the_vm.regions->offer(thread, RegionRunner::Offer::blocks, loop, locals.data()));
}

const Builtins kBlocksBuiltins("cojvm/Blocks",
                               {{"runCompiled(Lcojvm/Blocks$Kernel;Lcojvm/BlockThread;)Z", run_blocks}});
const Builtins kStatisticsBuiltins("cojvm/Statistics", {{"snapshot()Ljava/lang/String;", local<snapshot>}});
const Builtins kCudaBuiltins("cojvm/Cuda",
                             {
                                 {"compileKernel(Ljava/lang/String;Ljava/lang/String;)V", local<compile_kernel>},
                                 {"launchKernel(Ljava/lang/String;Ljava/lang/String;[I[B[Ljava/lang/Object;[J)V",
                                  local<launch_kernel>},
                             });

}  // namespace
}  // namespace cojvm::vm::jdk

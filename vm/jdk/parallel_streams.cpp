// A parallel range of ints with some maps behind it is a loop, which cojvm.StreamLoops spells out. A pipeline that
// looks any different, or whose loop is declined, goes on into the library's own code untouched.

#include "vm/jdk/parallel_streams.hpp"

#include "vm/jdk/known.hpp"
#include "vm/jdk/loop_library.hpp"
#include "vm/jdk/strings.hpp"
#include "vm/runtime/classes/loading.hpp"
#include "vm/runtime/regions.hpp"
#include "vm/runtime/vm.hpp"
#include "vm/runtime/working_arrays.hpp"

namespace cojvm::vm::jdk {
namespace {

/// Fewer elements cannot fill a GPU, and are not worth a look at the code.
constexpr std::int64_t kLeastElements = 256;
constexpr std::string_view kPackage = "java/util/stream/";

const KnownMethod kSystemLoader(kClassLoader, "getSystemClassLoader", "()Ljava/lang/ClassLoader;");

std::optional<Value> read(Object* object, std::string_view name, BasicType type) {
  const Field* field = field_named(object, name, type);
  return field != nullptr ? std::optional(load_value(&object->at<std::byte>(field->offset), type)) : std::nullopt;
}

Object* follow(Object* object, std::string_view name) {
  return read(object, name, BasicType::reference).value_or(Value{}).object();
}

/// The operation that made the stage, as in "IntPipeline.map"; empty if it is unknown.
std::string maker_of(const Object* stage) {
  const Class& klass = class_of(stage);
  const std::optional<base::ByteView> place = klass.file->attributes.find("EnclosingMethod");
  if (!place || !klass.name.starts_with(kPackage) || read_u2(place->data() + 2) == 0) return {};
  return fmt::format("{}.{}", klass.pool().class_name(read_u2(place->data())).substr(kPackage.size()),
                     klass.pool().name_and_type(read_u2(place->data() + 2)).first);
}

Method& method_of(Class& loops, std::string_view name) {
  return *std::ranges::find(loops.methods, name, &Method::name);
}

/// The function from an index to the bits of the stage's element; null if a stage is no map.
Object* compose(JavaThread& thread, Class& loops, Object* stage) {
  Object* previous = follow(stage, "previousStage");
  if (previous == nullptr) return dispatch(thread, method_of(loops, "indices"), nullptr).object();
  Object* source = compose(thread, loops, previous);
  if (source == nullptr) return nullptr;
  const auto arguments = pack_arguments(source, new_string(thread, maker_of(stage)), follow(stage, "val$mapper"));
  return dispatch(thread, method_of(loops, "then"), arguments.data()).object();
}

/// The bounds of a parallel range that nothing has consumed.
std::optional<std::pair<std::int32_t, std::int32_t>> range_of(Object* pipeline) {
  Object* source = follow(pipeline, "sourceStage");
  if (read(source, "parallel", BasicType::boolean).value_or(Value{}).bits == 0) return std::nullopt;
  Object* range = follow(source, "sourceSpliterator");
  if (range == nullptr || class_of(range).name != "java/util/stream/Streams$RangeIntSpliterator") return std::nullopt;
  const auto from = read(range, "from", BasicType::int_);
  const auto up_to = read(range, "upTo", BasicType::int_);
  const auto last = read(range, "last", BasicType::int_);
  const auto is_used = read(pipeline, "linkedOrConsumed", BasicType::boolean);
  if (!from || !up_to || !last || !is_used || is_used->bits != 0) return std::nullopt;
  const std::int64_t end = std::int64_t{up_to->as<std::int32_t>()} + last->as<std::int32_t>();
  if (end > INT32_MAX || end - from->as<std::int32_t>() < kLeastElements) return std::nullopt;
  return std::pair(from->as<std::int32_t>(), static_cast<std::int32_t>(end));
}

std::optional<Value> run_as_loop(JavaThread& thread, Method& terminal, const Value* arguments) try {
  Object* pipeline = arguments[0].object();
  const bool is_sum = terminal.result_type != BasicType::void_;
  const auto range = range_of(pipeline);
  if (!range || (!is_sum && arguments[1].object() == nullptr)) return std::nullopt;
  const NativeFrame frame(thread, terminal);
  Class& loops = load_class(thread, kSystemLoader(thread).object(), "cojvm/StreamLoops");
  Object* source = compose(thread, loops, pipeline);
  if (source == nullptr) return std::nullopt;

  const bool is_real = terminal.result_type == BasicType::double_;
  Method& loop = method_of(loops, is_real ? "sumReals" : terminal.name);
  constexpr std::size_t kMostLocals = 16;
  std::array<Value, kMostLocals> locals{Value::of(range->first), Value::of(range->second), Value::of(source),
                                        is_sum ? Value{} : arguments[1]};
  if (!the_vm.regions->offer(thread, RegionRunner::Offer::stream, loop, locals.data())) return std::nullopt;
  pipeline->at<std::uint8_t>(field_named(pipeline, "linkedOrConsumed", BasicType::boolean)->offset) = 1;
  return is_real ? Value::of(locals[3].as<double>() + locals[5].as<double>()) : locals[3];
} catch (const Thrown&) {
  take_exception(thread);  // Nothing of the program's has run.
  return std::nullopt;
}

Value enter_terminal(JavaThread& thread, Method& method, const Value* arguments) noexcept {
  if (const std::optional<Value> result = run_as_loop(thread, method, arguments)) return *result;
  return method.wrapped_entry.load(std::memory_order_acquire)(thread, method, arguments);
}

}  // namespace

void watch_parallel_streams(Class& klass) {
  if (klass.loader != nullptr || !klass.name.starts_with(kPackage)) return;
  const std::string_view name = std::string_view(klass.name).substr(kPackage.size());
  if (name != "IntPipeline" && name != "LongPipeline" && name != "DoublePipeline") return;
  if (!may_have_gpu() && the_vm.options->parallel != base::ParallelMode::host) return;
  for (Method& method : klass.methods) {
    if (method.name != "sum" && !(method.name == "forEach" && name == "IntPipeline")) continue;
    method.wrapped_entry = method.entry.exchange(enter_terminal);
    method.inlining = Inlining::never;
  }
}

}  // namespace cojvm::vm::jdk

#include "vm/diagnosis/trace.hpp"

#include <sys/prctl.h>

#include <cstring>
#include <fstream>

#include "vm/diagnosis/json.hpp"
#include "vm/runtime/cluster/calls.hpp"

namespace cojvm::vm {
namespace {

using base::Activity;
using Clock = base::Episode::Clock;

// Each has its own limit, so that a flood of faults leaves room for the collections.
constexpr std::size_t kMostEpisodesPerActivity = 250'000;

/// A row of the timeline. Zero is none.
enum class TrackId : std::uint32_t {};

struct Track {
  std::string name;
  std::optional<Clock::time_point> start;  ///< Of a Java thread.
  std::optional<Clock::time_point> end;
};

/// Times are nanoseconds on the cluster's clock.
struct Span {
  std::int64_t start;
  std::int64_t duration;
  std::uintptr_t address;
  TrackId track;
  Activity activity;
  base::Filler<3> filler;
};

// The fault handler takes this lock, so its holder never touches the heap.
std::mutex mutex;
std::vector<Track> tracks;
std::vector<Span> spans;
std::map<Activity, std::uint64_t> episode_counts;

// The GPU's work overlaps the thread's that orders it, and so has rows of its own.
constinit thread_local TrackId thread_track{};
constinit thread_local TrackId copy_track{};
constinit thread_local TrackId kernel_track{};

std::int64_t on_cluster_clock(Clock::time_point time) {
  static const std::int64_t kOffset =
      the_vm.node->nano_time() - std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
  return std::chrono::nanoseconds(time.time_since_epoch()).count() + kOffset;
}

const Clock::time_point kNodeStart = Clock::now();

TrackId add_track(Track track) {
  tracks.push_back(std::move(track));
  return static_cast<TrackId>(tracks.size());
}

TrackId track_for(Activity activity) {
  TrackId& track = activity == Activity::gpu_copy     ? copy_track
                   : activity == Activity::gpu_kernel ? kernel_track
                                                      : thread_track;
  if (track != TrackId{}) return track;
  std::array<char, 16> thread_name{};
  prctl(PR_GET_NAME, thread_name.data());
  return track = add_track({&track == &thread_track ? thread_name.data() : base::name_of(activity)});
}

std::vector<Span> local_spans(JavaThread& /*thread*/) {
  const std::lock_guard lock(mutex);
  return spans;
}

/// JSON, with times as in a Span.
std::string local_tracks(JavaThread& /*thread*/) {
  const std::lock_guard lock(mutex);
  Json result{{"tracks", Json::array()}, {"left_out", Json::object()}};
  for (const Track& track : tracks) {
    Json& entry = result["tracks"].emplace_back(Json{{"name", track.name}});
    if (!track.start) continue;
    entry["start"] = on_cluster_clock(*track.start);
    entry["duration"] = std::chrono::nanoseconds(track.end.value_or(Clock::now()) - *track.start).count();
  }
  for (const auto& [activity, count] : episode_counts) {
    if (count > kMostEpisodesPerActivity)
      result["left_out"][base::name_of(activity)] = count - kMostEpisodesPerActivity;
  }
  return text_of(result);
}

/// Chrome's trace event format, where a node is a process. Perfetto reads the ids as Linux's: zero is the idle task,
/// and no two threads or processes share one.
class TraceFile {
 public:
  explicit TraceFile(const std::string& path) : file_(path) { file_ << R"({"traceEvents":[)"; }

  void add_name(const char* kind, unsigned node, TrackId track, const Json& name) {
    add({{"ph", "M"}, {"name", kind}, {"pid", id_of(node)}, {"tid", id_of(node, track)}, {"args", {{"name", name}}}});
  }
  void add_span(const char* name, unsigned node, const Span& span) {
    Json event{{"ph", "X"},
               {"name", name},
               {"pid", id_of(node)},
               {"tid", id_of(node, span.track)},
               {"ts", (span.start - on_cluster_clock(kNodeStart)) / 1e3},
               {"dur", span.duration / 1e3}};
    if (span.address != 0) event["args"]["address"] = fmt::format("{:#x}", span.address);
    add(event);
  }
  bool finish() { return static_cast<bool>(file_ << "\n]}\n" << std::flush); }

 private:
  static std::uint32_t id_of(unsigned node, TrackId track = {}) { return raw(track) * kMaxNodes + node + 1; }
  void add(const Json& event) { file_ << std::exchange(separator_, ",\n") << text_of(event); }

  std::ofstream file_;
  const char* separator_ = "\n";
};

void write_node(JavaThread& thread, unsigned node, TraceFile& file) {
  // First, so that every span's track is among the tracks.
  const std::vector<Span> node_spans = on_node<&local_spans>(thread, static_cast<NodeId>(node));
  const Json rest = Json::parse(on_node<&local_tracks>(thread, static_cast<NodeId>(node)));
  file.add_name("process_name", node, TrackId{}, fmt::format("node {}", node));
  std::uint32_t id = 0;
  for (const Json& track : rest.at("tracks")) {
    file.add_name("thread_name", node, TrackId{++id}, track.at("name"));
    if (track.contains("start")) file.add_span("thread", node, {track["start"], track["duration"], 0, TrackId{id}});
  }
  thread.blocked([&] {
    for (const Span& span : node_spans) file.add_span(base::name_of(span.activity), node, span);
  });
  for (const auto& [activity, count] : rest.at("left_out").items()) {
    fmt::print(stderr, "cojvm: the trace leaves out node {}'s last {} {} episodes\n", node, text_of(count), activity);
  }
}

}  // namespace

bool wants_trace() { return !the_vm.options->trace_file.empty(); }

void trace_episode(const base::Episode& episode) {
  const std::lock_guard lock(mutex);
  if (++episode_counts[episode.activity] > kMostEpisodesPerActivity) return;
  spans.push_back({on_cluster_clock(episode.start), std::chrono::nanoseconds(episode.end - episode.start).count(),
                   episode.address, track_for(episode.activity), episode.activity});
}

void trace_thread_start(std::string name) {
  const std::lock_guard lock(mutex);
  if (thread_track == TrackId{} || tracks[raw(thread_track) - 1].end) thread_track = add_track({});
  tracks[raw(thread_track) - 1] = {std::move(name), Clock::now()};
}

void trace_thread_end() {
  const std::lock_guard lock(mutex);
  tracks[raw(thread_track) - 1].end = Clock::now();
}

void write_trace(JavaThread& thread) {
  const std::string& path = the_vm.options->trace_file;
  TraceFile file(path);
  for (unsigned node = 0; node < the_vm.node->node_count(); ++node) write_node(thread, node, file);
  if (!file.finish()) fmt::print(stderr, "cojvm: cannot write the trace to {}: {}\n", path, std::strerror(errno));
}

}  // namespace cojvm::vm

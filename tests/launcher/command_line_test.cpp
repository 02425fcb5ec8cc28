#include "launcher/command_line.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <set>

#include "launcher/argument_file.hpp"
#include "launcher/handover.hpp"
#include "launcher/option_table.hpp"

namespace cojvm::launcher {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Properties = std::vector<std::pair<std::string, std::string>>;

class CommandLine : public testing::Test {
 protected:
  CommandLine() {
    fs::create_directories(folder);
    for (const char* name : {"SLURM_JOBID", "SLURM_STEP_NUM_NODES", "SLURM_STEP_ID", "SLURM_PTY_PORT"}) unsetenv(name);
    for (const char* name : {"COJVM_OPTIONS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"}) unsetenv(name);
  }
  ~CommandLine() override { fs::remove_all(folder); }

  Command parse(const Words& words) { return parse_command_line(words, folder); }
  std::string file(const std::string& name, const std::string& text = "") {
    std::ofstream(folder / name) << text;
    return folder / name;
  }
  std::string error_of(const Words& words) {
    try {
      parse(words);
    } catch (const UsageError& error) {
      return error.what();
    }
    return "accepted";
  }

  const fs::path folder = fs::temp_directory_path() / ("cojvm test " + std::to_string(getpid()));
};

TEST_F(CommandLine, TakesJavasOptions) {
  const base::Options options =
      parse({"-Da=b=c", "-Dflag", "-ea", "-da:x.y...", "-esa", "-Xmx3G", "-Xms64m", "-Xss512k", "-Xint", "--add-opens",
             "m/p=ALL-UNNAMED", "--add-opens=m/q=n", "-cp", "a:b", "Main"})
          .options;
  EXPECT_EQ(options.properties, (Properties{{"a", "b=c"},
                                            {"flag", ""},
                                            {"jdk.module.addopens.0", "m/p=ALL-UNNAMED"},
                                            {"jdk.module.addopens.1", "m/q=n"}}));
  ASSERT_EQ(options.assertions.size(), 2U);
  EXPECT_TRUE(options.assertions[0].enabled && options.assertions[0].scope.empty());
  EXPECT_TRUE(!options.assertions[1].enabled && options.assertions[1].scope == "x.y...");
  EXPECT_TRUE(options.system_assertions && options.interpret_only);
  EXPECT_EQ(options.max_heap_bytes, 3ULL << 30);
  EXPECT_EQ(options.initial_heap_bytes, 64U << 20);
  EXPECT_EQ(options.stack_bytes, 512U << 10);
  EXPECT_EQ(options.class_path, "a:b");
  EXPECT_EQ(options.api_jar, folder / "lib/cojvm.jar");
}

TEST_F(CommandLine, TakesItsOwnOptions) {
  const base::Options options =
      parse({"-n", "3", "--parallel=host", "--gpu-memory", "2g", "--stats", "--stats=a b.json", "--trace", "t.json",
             "--node-timeout=5", "--stress=collect-often,delay-messages", "Main"})
          .options;
  EXPECT_EQ(options.nodes, 3U);
  EXPECT_EQ(options.parallel, base::ParallelMode::host);
  EXPECT_EQ(options.gpu_memory_bytes, 2ULL << 30);
  EXPECT_TRUE(options.print_stats);
  EXPECT_EQ(options.stats_file, "a b.json");
  EXPECT_EQ(options.trace_file, "t.json");
  EXPECT_EQ(options.node_timeout_seconds, 5U);
  EXPECT_TRUE(options.stress.collect_often && options.stress.delay_messages && !options.stress.tiny_page_cache);
}

TEST_F(CommandLine, LeavesTheProgramsArgumentsAlone) {
  const Words arguments{"-n", "@file", "", "$(x) \xff", "--help"};
  Words words{"-cp", "ignored", "-jar", "app.jar"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const base::Options options = read_from_file(write_to_file({.options = parse(words).options})).options;
  EXPECT_EQ(options.launch_mode, base::LaunchMode::jar);
  EXPECT_EQ(options.class_path, "app.jar");
  EXPECT_EQ(options.arguments, arguments);
  EXPECT_EQ(parse({"Main.java"}).options.launch_mode, base::LaunchMode::source_file);
}

struct AnyField {
  template <typename T>
  operator T() const;
};

template <typename Aggregate, typename... Fields>
constexpr std::size_t count_fields() {
  if constexpr (requires { Aggregate{Fields{}..., AnyField{}}; }) return count_fields<Aggregate, Fields..., AnyField>();
  return sizeof...(Fields);
}

TEST(OptionTable, HasEveryFieldThatTheNodesGet) {
  base::Options options;
  LauncherChoices choices;
  std::set<Option::Field> fields;
  for (const Option& option : option_table(options, choices)) fields.insert(option.field);
  fields.erase(std::monostate{});
  constexpr std::size_t kFilledInByNodes = 1;  // launcher_socket.
  EXPECT_EQ(fields.size() + kFilledInByNodes, count_fields<base::Options>());
}

TEST_F(CommandLine, HandsEveryKindOfFieldOver) {
  const Words words{"-n", "3", "--parallel=off", "--stress=simulated-gpu", "-Xss1m", "-Xint", "-Da=b", "-da:x", "Main"};
  const Handover given = decode(encode({.options = parse(words).options, .environment = {"A=1"}}));
  EXPECT_EQ(given.environment, Words{"A=1"});
  EXPECT_EQ(given.options.nodes, 3U);
  EXPECT_EQ(given.options.parallel, base::ParallelMode::off);
  EXPECT_TRUE(given.options.stress.simulated_gpu && !given.options.stress.collect_often &&
              given.options.interpret_only);
  EXPECT_EQ(given.options.properties, (Properties{{"a", "b"}}));
  EXPECT_EQ(given.options.assertions.at(0).scope, "x");
  EXPECT_EQ(given.options.vm_arguments, (Words{"-Xss1m", "-Xint", "-Da=b", "-da:x"}));
}

TEST_F(CommandLine, ExpandsWildcardsInTheClassPath) {
  const std::string jars = file("a.JAR") + ":" + file("b.jar");
  file("c.txt");
  setenv("CLASSPATH", ("x::" + (folder / "*").string()).c_str(), 1);
  EXPECT_EQ(parse({"Main"}).options.class_path, "x::" + jars);
  unsetenv("CLASSPATH");
  EXPECT_EQ(parse({"Main"}).options.class_path, ".");
}

TEST_F(CommandLine, OverridesTheEnvironment) {
  setenv("COJVM_OPTIONS", "-n 4 --stats \"-Da=b 'c'\"", 1);
  EXPECT_EQ(parse({"Main"}).options.nodes, 4U);
  EXPECT_EQ(parse({"-n", "2", "--stats", "Main"}).options.nodes, 2U);
  EXPECT_EQ(parse({"Main"}).options.properties, (Properties{{"a", "b 'c'"}}));
  setenv("COJVM_OPTIONS", "Other", 1);
  EXPECT_EQ(error_of({"Main"}), "COJVM_OPTIONS may hold only options");
  setenv("COJVM_OPTIONS", "'-n", 1);
  EXPECT_EQ(error_of({"Main"}), "COJVM_OPTIONS has an unmatched quote");
}

TEST_F(CommandLine, ReadsArgumentFiles) {
  EXPECT_EQ(split_argument_file("a # note\r\n\"b c\"d 'e\\t#' \"f\\\n   g\" ''"),
            (Words{"a", "b cd", "e\t#", "fg", ""}));
  const base::Options options = parse({"@" + file("arguments", "-n 2\nMain @first"), "second"}).options;
  EXPECT_EQ(options.nodes, 2U);
  EXPECT_EQ(options.arguments, (Words{"@first", "second"}));
}

TEST_F(CommandLine, StartsOneNodePerHost) {
  const Command command =
      parse({"--hostfile", file("hosts", "# ours\r\na slots=4\r\n\r\n  b # spare\r\na\r\n"), "Main"});
  EXPECT_EQ(command.hosts, (Words{"a", "b"}));
  EXPECT_EQ(command.options.nodes, 2U);
  EXPECT_TRUE(command.options.several_hosts);
  EXPECT_EQ(parse({"--hosts", "a,b,c", "-n", "6", "Main"}).options.nodes, 6U);
}

TEST_F(CommandLine, ReadsHostFilesAsPeopleWriteThem) {
  for (const char* text : {"\uFEFFa\nb", "a\rb\r", "a:4\nb:4\nA\n", "a\tslots = 4 max-slots=8\n\n\tb  \n"}) {
    EXPECT_EQ(parse({"--hostfile", file("hosts", text), "Main"}).hosts, (Words{"a", "b"})) << text;
  }
  EXPECT_EQ(parse({"--hosts", "me@a.example:2,10.0.0.2", "Main"}).hosts, (Words{"me@a.example", "10.0.0.2"}));
}

TEST_F(CommandLine, UsesASlurmAllocationUnlessHostsAreNamed) {
  setenv("SLURM_JOBID", "7", 1);
  setenv("SLURM_JOB_NUM_NODES", "5", 1);
  EXPECT_EQ(parse({"Main"}).options.nodes, 5U);
  EXPECT_TRUE(parse({"-n", "2", "Main"}).options.several_hosts);
  EXPECT_EQ(parse({"--hosts", "a", "Main"}).options.nodes, 1U);
}

TEST_F(CommandLine, ExpandsListsOfHostsInOptionsAndFiles) {
  const std::pair<std::string, Words> cases[] = {
      {"node[08-10]", {"node08", "node09", "node10"}},
      {"n[9-10,3],m", {"n9", "n10", "n3", "m"}},
      {"me@r[1-2]n[1-2].site:4", {"me@r1n1.site", "me@r1n2.site", "me@r2n1.site", "me@r2n2.site"}},
      {"a, b", {"a", "b"}},
      {"a 4, b slots=2, A", {"a", "b"}},
  };
  for (const auto& [text, hosts] : cases) {
    EXPECT_EQ(parse({"--hosts", text, "Main"}).hosts, hosts) << text;
    EXPECT_EQ(parse({"--hostfile", file("hosts", text), "Main"}).hosts, hosts) << text;
  }
  EXPECT_EQ(parse({"--hosts", "a,", "b,", "c", "Main"}).hosts, (Words{"a", "b", "c"}));
}

TEST_F(CommandLine, KeepsToTheHostsOfItsSlurmStep) {
  setenv("SLURM_JOBID", "7", 1);
  setenv("SLURM_JOB_NUM_NODES", "5", 1);
  setenv("SLURM_STEP_ID", "0", 1);
  setenv("SLURM_STEP_NUM_NODES", "1", 1);
  EXPECT_FALSE(parse({"-n", "2", "Main"}).options.several_hosts);
  setenv("SLURM_STEP_NUM_NODES", "3", 1);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "sbatch --nodes 3", error_of({"Main"}));
  EXPECT_EQ(error_of({"-n", "1", "Main"}), "accepted");
  setenv("SLURM_STEP_ID", "4294967290", 1);  // The shell of salloc.
  EXPECT_EQ(parse({"Main"}).options.nodes, 5U);
  setenv("SLURM_STEP_ID", "0", 1);
  setenv("SLURM_PTY_PORT", "1", 1);
  EXPECT_EQ(parse({"Main"}).options.nodes, 5U);
}

TEST_F(CommandLine, NamesWhatIsWrong) {
  const std::pair<Words, std::string> cases[] = {
      {{}, "main class"},
      {{"--bogus", "Main"}, "--bogus"},
      {{"-cp"}, "-cp needs a value"},
      {{"-n", "65", "Main"}, "1 to 64"},
      {{"-Xmx12q", "Main"}, "'12q'"},
      {{"-Xmx99999999999t", "Main"}, "needs a size"},
      {{"-Xmx8m", "-Xms1g", "Main"}, "-Xms"},
      {{"--parallel=fast", "Main"}, "fast"},
      {{"--hosts", "a;b", "Main"}, "not a host name"},
      {{"--hosts", "a,-v", "Main"}, "not a host name"},
      {{"--hosts", "n[1-", "Main"}, "not a host name"},
      {{"--hosts", "n[4-1]", "Main"}, "runs backwards"},
      {{"--hosts", "n[1-999999999]", "Main"}, "too large"},
      {{"--hostfile", file("two", "a\nb c\n"), "Main"}, "line 2"},
      {{"--hostfile", file("none", "# a\n"), "Main"}, "names no host"},
      {{"--hostfile", file("utf-16", std::string("a\0\n\0", 4)), "Main"}, "not UTF-8"},
      {{"@" + folder.string(), "Main"}, "Is a directory"},
      {{"--check", "Main"}, "runs no program"},
      {{"-XX:+UseG2GC", "Main"}, "Unrecognized VM option 'UseG2GC'"},
      {{"-XX:StartFlightRecording=duration=1s", "Main"}, "does not support -XX:StartFlightRecording"},
      {{"-XX:MaxRAMPercentage=101", "Main"}, "from 0 to 100"},
      {{"-agentlib:jdwp", "Main"}, "-agentlib:jdwp"},
      {{"-javaagent:absent.jar=x", "Main"}, "cannot read absent.jar"},
      {{"--node-timeout", "-1", "Main"}, "--node-timeout"},
      {{"--stats=" + folder.string(), "Main"}, "Is a directory"},
      {{"@" + (folder / "absent").string()}, "absent"},
      {{"--java-home", folder, "Main"}, "no OpenJDK 17"},
  };
  for (const auto& [words, part] : cases) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, error_of(words));
}

}  // namespace
}  // namespace cojvm::launcher

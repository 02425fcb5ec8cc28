#include "launcher/job_record.hpp"

#include <gtest/gtest.h>

namespace cojvm::launcher {
namespace {

using Kind = Report::Kind;

JobRecord record_of(bool several_hosts, unsigned timeout_seconds = 1) {
  base::Options options;
  options.nodes = 4;
  options.several_hosts = several_hosts;
  options.node_timeout_seconds = timeout_seconds;
  return JobRecord(options);
}

std::string explanation_of(const std::string& log) {
  JobRecord record = record_of(false);
  record.take_log(log);
  return record.explain_failure(0);
}

void beat(JobRecord& record, std::initializer_list<std::uint16_t> nodes, std::chrono::milliseconds time) {
  for (; time.count() > 0; time -= kBeatPeriod) {
    for (const std::uint16_t node : nodes) record.take_output(to_line({Kind::waiting, NodeId{node}, "beta"}));
  }
}

std::string traced(const std::string& process, const std::string& state) {
  return "[a:7] [[51,0],0] ACTIVATE PROC [" + process + "] STATE " + state + " AT odls_base_default_fns.c:1746\n";
}

TEST(JobRecord, TakesReportsOutOfTheOutputWhereverItIsCut) {
  const std::string output = "compiled\nhalf a " + to_line({Kind::waiting, NodeId{1}, "beta"}) + "line\n\x1e{\n" +
                             to_line({Kind::failed, NodeId{4}, "does not exist"}) +
                             to_line({Kind::failed, NodeId{1}, "failed: \"two\"\nlines"});
  for (std::size_t cut = 0; cut <= output.size(); ++cut) {
    JobRecord record = record_of(true);
    const std::string first = record.take_output(output.substr(0, cut));
    EXPECT_EQ(first + record.take_output(output.substr(cut)), "compiled\nhalf a line\n\x1e{\n");
    EXPECT_EQ(record.explain_failure(0), "node 1 on beta failed: \"two\"\nlines");
  }
}

TEST(JobRecord, BlamesTheCauseAndNotItsConsequences) {
  JobRecord record = record_of(false);
  record.note_departure(NodeId{0});
  EXPECT_EQ(record.explain_failure(0), "node 0 ended unexpectedly");
  record.take_log(traced("[51,1],3", "ABORTED BY SIGNAL"));
  EXPECT_EQ(record.explain_failure(0), "node 3 ended unexpectedly");
  record.take_output(to_line({Kind::failed, NodeId{1}, "is frozen"}) + to_line({Kind::failed, NodeId{0}, "is later"}));
  EXPECT_EQ(record.explain_failure(0), "node 1 is frozen");
  record.take_log("process rank 2 with PID 0 on node a exited on signal 9 (Killed).\n");
  EXPECT_EQ(record.explain_failure(0), "node 2 ended unexpectedly (Killed)");
}

TEST(JobRecord, DropsTheWarningOfARaceThatDoesNoHarm) {
  JobRecord record = record_of(true);
  record.take_log("[a:780] plm:ssh: Warning: setpgid(789,789) failed in parent with errno=Permission denied(13)\nhi\n");
  EXPECT_EQ(record.log(), "hi\n");
}

TEST(JobRecord, KeepsWhatOthersThanOpenMpiSaid) {
  const std::string rule = std::string(74, '-') + '\n';
  EXPECT_EQ(explanation_of("libucp.so.0 is missing\n" + traced("[51,1],3", "IOF COMPLETE") + rule +
                           "  Process name: [[51,1],3]\n  Exit code:    127\n" + rule),
            "node 3 ended unexpectedly (status 127)\nlibucp.so.0 is missing");
}

TEST(JobRecord, FindsTheFirstDeathInTheTraceOfStates) {
  JobRecord record = record_of(false);
  record.take_log(traced("[51,1],0", "RUNNING") + traced("[51,0],1", "ABORTED BY SIGNAL"));
  EXPECT_FALSE(record.is_aborting());
  record.take_log(traced("[51,1],2", "EXITED WITH NON-ZERO STATUS") + traced("[51,1],1", "ABORTED BY SIGNAL"));
  EXPECT_TRUE(record.is_aborting());
  EXPECT_EQ(record.explain_failure(0), "node 2 ended unexpectedly");
}

TEST(JobRecord, ReadsOpenMpi5) {
  EXPECT_EQ(explanation_of("[a:7] [prterun-a-7@0,0] [1.5] ACTIVATING PROC [prterun-a-7@1,0] STATE RUNNING\n"
                           "[a:7] [prterun-a-7@0,0] [1.6] ACTIVATE PROC [prterun-a-7@1,2] STATE ABORTED BY SIGNAL\n"),
            "node 2 ended unexpectedly");
  EXPECT_EQ(explanation_of("prterun noticed that process rank 1 with PID 8 on node a exited on\nsignal 9 (Killed).\n"),
            "node 1 ended unexpectedly (Killed)");
  EXPECT_TRUE(explanation_of("   Process name: [prterun-a-7@1,3]\n   Exit code:    3\n")
                  .starts_with("node 3 ended unexpectedly (status 3)"));
  EXPECT_TRUE(explanation_of("   Executable: /x\n   Node: b\n").starts_with("host b cannot run /x"));
}

TEST(JobRecord, NamesANodeThatFallsSilentWhileStarting) {
  JobRecord record = record_of(true);
  beat(record, {0, 1, 2, 3}, std::chrono::seconds(9));
  beat(record, {0, 1, 3}, std::chrono::seconds(1));
  EXPECT_FALSE(record.has_failure());
  beat(record, {0}, kBeatPeriod);
  EXPECT_TRUE(record.explain_failure(0).starts_with("node 2 on beta is frozen or cut off: it has been silent for 1 s"));
}

TEST(JobRecord, AllowsSilenceWithoutATimeOutOrAfterTheStart) {
  JobRecord patient = record_of(false, 0);
  JobRecord started = record_of(false);
  started.take_output(to_line({Kind::started, NodeId{1}}));
  for (JobRecord* record : {&patient, &started}) {
    beat(*record, {0}, std::chrono::seconds(9));
    EXPECT_FALSE(record->has_failure());
  }
}

TEST(JobRecord, ShowsAllOfWhatItDoesNotUnderstand) {
  EXPECT_EQ(explanation_of("something\nnew"), "the job could not start:\nsomething\nnew");
}

}  // namespace
}  // namespace cojvm::launcher

#include "launcher/job_record.hpp"

#include <gtest/gtest.h>

namespace cojvm::launcher {
namespace {

using Kind = Report::Kind;

TEST(JobRecord, TakesReportsOutOfTheOutputWhereverItIsCut) {
  const std::string output = "compiled\nhalf a " + to_line({Kind::arrived, NodeId{1}, "beta"}) + "line\n\x1e{\n" +
                             to_line({Kind::failed, NodeId{1}, "failed: \"two\"\nlines"});
  for (std::size_t cut = 0; cut <= output.size(); ++cut) {
    JobRecord record(true);
    const std::string first = record.take_output(output.substr(0, cut));
    EXPECT_EQ(first + record.take_output(output.substr(cut)), "compiled\nhalf a line\n\x1e{\n");
    EXPECT_EQ(record.explain_failure("", 0), "node 1 on beta failed: \"two\"\nlines");
  }
}

TEST(JobRecord, BlamesTheCauseAndNotItsConsequences) {
  JobRecord record(false);
  record.note_departure(NodeId{0});
  EXPECT_EQ(record.explain_failure("", 0), "node 0 ended unexpectedly");
  record.take_output(to_line({Kind::failed, NodeId{1}, "is frozen"}) + to_line({Kind::failed, NodeId{0}, "is later"}));
  EXPECT_EQ(record.explain_failure("", 0), "node 1 is frozen");
  EXPECT_EQ(record.explain_failure("process rank 2 with PID 0 on node a exited on signal 9 (Killed).", 0),
            "node 2 ended unexpectedly (Killed)");
}

TEST(JobRecord, KeepsWhatOthersThanOpenMpiSaid) {
  const std::string rule = std::string(74, '-') + '\n';
  const std::string log =
      "libucp.so.0 is missing\n" + rule + "  Process name: [[51,1],3]\n  Exit code:    127\n" + rule;
  EXPECT_EQ(JobRecord(true).explain_failure(log, 0), "node 3 ended unexpectedly (status 127)\nlibucp.so.0 is missing");
}

TEST(JobRecord, AdmitsThatMpirunNamedNoNode) {
  EXPECT_EQ(JobRecord(false).explain_failure("Per user-direction, the job has been aborted.\n", 0),
            "a node ended unexpectedly at its start, and mpirun did not say which");
}

TEST(JobRecord, ShowsAllOfWhatItDoesNotUnderstand) {
  EXPECT_EQ(JobRecord(false).explain_failure("something new\n", 0), "the job could not start:\nsomething new");
}

}  // namespace
}  // namespace cojvm::launcher
